package human

import (
	"testing"
	"time"
)

func TestWords(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Bytes[int64](0), "0 B"},
		{Bytes(9.84 * (1 << 20)), "9.8 MiB"},
		{Bytes[int64](512 << 20), "512 MiB"},
		{Bytes[int64](-3 << 30), "-3 GiB"},
		{Number(0.01234), "0.012"},
		{Number(9.99), "10"},
		{Number(12345.6), "12346"},
		{Seconds(0), "0 s"},
		{Seconds(0.3), "300 ms"},
		{Duration(90 * time.Second), "90 s"},
		{Duration(25 * time.Minute), "25 min"},
		{Duration(72 * time.Hour), "3 days"},
		{Percent(0.846), "85%"},
		{Count(1.01, "core"), "1 core"},
		{Count(0.5, "core"), "0.5 cores"},
		{Count(7, "process"), "7 processes"},
		{List(nil, 3), ""},
		{List([]string{"a"}, 3), "a"},
		{List([]string{"a", "b", "c"}, 3), "a, b and c"},
		{List([]string{"a", "b", "c"}, 1), "a and 2 more"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
