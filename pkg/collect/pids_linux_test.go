package collect

import (
	"slices"
	"testing"
	"time"
)

func TestPIDTrail(t *testing.T) {
	const ms = time.Millisecond
	list := func() []int { return []int{1, 101, 300, 301, 9000, 9001} }
	var trail pidTrail
	began := time.Now()
	for _, look := range []struct {
		what   string
		at     time.Duration
		last   int
		want   []int
		forked bool
	}{
		{"the first look", 0, 100, nil, false},
		{"two forks", 100 * ms, 102, []int{101, 102}, true},
		{"the scan that follows the peek", 100 * ms, 102, []int{101, 102}, false},
		{"the next peek", 125 * ms, 102, []int{101, 102}, false},
		{"rest", 150 * ms, 102, nil, false},
		{"more rest", 1000 * ms, 102, nil, false},
		{"the last try, and a fork", 2000 * ms, 103, []int{101, 102, 103}, true},
		{"a storm", 2025 * ms, 9000, []int{300, 301, 9000}, true},
		{"its second try", 2050 * ms, 9000, []int{300, 301, 9000}, false},
		{"a counter that wraps", 2075 * ms, 300, []int{9001, 1, 101, 300}, true},
	} {
		if got, forked := trail.advance(look.last, began.Add(look.at), list); !slices.Equal(got, look.want) || forked != look.forked {
			t.Errorf("%s: got %v, %t; want %v, %t", look.what, got, forked, look.want, look.forked)
		}
	}
}
