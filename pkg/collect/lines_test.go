package collect

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// endless reads as one byte, for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func linesOf(t *testing.T, r io.Reader) (texts []string) {
	t.Helper()
	if err := ReadLines(r, func(line LogLine) { texts = append(texts, line.Text) }); err != nil {
		t.Fatal(err)
	}
	return texts
}

func TestReadLines(t *testing.T) {
	const stamp = "2026-01-02T03:04:05.678Z "
	for text, want := range map[string][]string{
		"":                                  nil,
		"a\n\nb":                            {"a", "", "b"},
		"\ufeffa\r\nb\r\r\n":                {"a", "b"},
		"\xff\xfea\x00\r\x00\n\x00\xe9\x00": {"a", "é"},
		"\xfe\xff\x00a\x00\n":               {"a"},
		"\xff\x01\x02\nb\n":                 {"\xff\x01\x02", "b"},
		stamp + "stdout P one \n" + stamp + "stderr F other\n" + stamp + "stdout P two \n" + stamp + "stdout F\n": {
			stamp + "stderr F other", stamp + "stdout F one two ",
		},
		stamp + "stdout P cut short\n": {stamp + "stdout F cut short"},
		"no-stamp stdout P a\nb\n":     {"no-stamp stdout P a", "b"},
	} {
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got := linesOf(t, r); !slices.Equal(got, want) {
				t.Errorf("%q gives %q, want %q", text, got, want)
			}
		}
	}
}

func TestReadLinesReturnsTheReadersError(t *testing.T) {
	if err := ReadLines(iotest.ErrReader(io.ErrClosedPipe), func(LogLine) {}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestAHugeLineTakesBoundedMemory(t *testing.T) {
	var lines []LogLine
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := ReadLines(io.MultiReader(io.LimitReader(endless('x'), 200<<20), strings.NewReader("\nnext\n")), func(line LogLine) { lines = append(lines, line) })
	runtime.ReadMemStats(&after)
	if err != nil || len(lines) != 2 {
		t.Fatalf("got %d lines and %v", len(lines), err)
	}
	if len(lines[0].Text) != maxLineBytes || !lines[0].Truncated || lines[1].Text != "next" || lines[1].Truncated {
		t.Errorf("got %d bytes (truncated: %v), then %+v", len(lines[0].Text), lines[0].Truncated, lines[1])
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8*maxLineBytes {
		t.Errorf("allocated %d MiB", allocated>>20)
	}
}

func FuzzReadLines(f *testing.F) {
	f.Add("a\r\n2026-01-02T03:04:05Z stdout P b\n2026-01-02T03:04:05Z stdout F c")
	f.Fuzz(func(t *testing.T, text string) {
		whole, bytewise := linesOf(t, strings.NewReader(text)), linesOf(t, iotest.OneByteReader(strings.NewReader(text)))
		if !slices.Equal(whole, bytewise) {
			t.Errorf("read whole: %q; byte by byte: %q", whole, bytewise)
		}
	})
}
