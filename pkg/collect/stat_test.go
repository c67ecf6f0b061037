package collect

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const statFields = " S 7 42 42 0 -1 4194368 100 200 0 0 150 50 30 4 20 0 3 0 98765 1000000 256 18446744073709551615 1 2 140730 0 0 0 0 0 0 0 0 0 17 1 0 0 0 0 0\n"

func TestParseStat(t *testing.T) {
	for _, comm := range []string{"manager", "", "a) R 1 (b", "two\nlines"} {
		got, err := parseStat([]byte("42 (" + comm + ")" + statFields))
		want := stat{comm: []byte(comm), state: 'S', ppid: 7, threads: 3, forked: true, own: 2 * time.Second, children: 340 * time.Millisecond, start: 98765, rssPages: 256, stack: 140730}
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(stat{})); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", comm, err, diff)
		}
	}
	for _, line := range []string{"", "42 (x", "42 (x)", "42 (x) S 1 2 3", ") ("} {
		if _, err := parseStat([]byte(line)); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func FuzzStat(f *testing.F) {
	f.Add("42 (x)" + statFields)
	f.Fuzz(func(t *testing.T, line string) {
		if s, err := parseStat([]byte(line)); err == nil && (s.own < 0 || s.children < 0 || s.rssPages < 0) {
			t.Errorf("a negative figure: %+v", s)
		}
	})
}
