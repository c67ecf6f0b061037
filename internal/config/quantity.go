package config

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// String writes q as the config file would.
func (q Quantity) String() string {
	switch q.Unit {
	case Percent:
		return formatNumber(q.Value) + "%"
	case Seconds:
		return time.Duration(q.Value * float64(time.Second)).String()
	case Bytes:
		for i, suffix := range []string{"Ti", "Gi", "Mi", "Ki"} {
			if size := math.Pow(1024, float64(4-i)); q.Value >= size {
				return formatNumber(math.Round(q.Value/size*100)/100) + suffix
			}
		}
	case Number:
	}
	return formatNumber(q.Value)
}

func formatNumber(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

func (u Unit) hint() string {
	return [...]string{
		Number:  "a number above zero, such as 2, 1.5 or 500m",
		Percent: "a percentage up to 100, such as 80%",
		Bytes:   "a size of 1Ki or more, such as 512Mi",
		Seconds: "a duration above zero, such as 30s",
	}[u]
}

func (u Unit) parse(s string) (float64, error) {
	value, suffix := cutNumber(s)
	switch {
	case u == Seconds:
		d, err := ParseDuration(s)
		return d.Seconds(), err
	case u == Bytes:
		// A tiny size is a percentage that lost its sign.
		if n, err := ParseBytes(strings.TrimSuffix(s, "/s")); err == nil && n >= 1<<10 {
			return float64(n), nil
		}
	case u == Percent && suffix == "%" && value <= 100, u == Number && suffix == "":
		return value, nil
	case u == Number && suffix == "m":
		return value / 1000, nil
	}
	return 0, fmt.Errorf("%q is not %s", s, u.hint())
}

// cutNumber splits a number without a sign from what follows it. Where there is none, it is NaN.
func cutNumber(s string) (value float64, suffix string) {
	s = strings.TrimSpace(s)
	suffix = strings.TrimLeft(s, "0123456789.")
	value, err := strconv.ParseFloat(s[:len(s)-len(suffix)], 64)
	if err != nil {
		return math.NaN(), s
	}
	return value, strings.TrimSpace(suffix)
}

// ParseBytes reads a size as Kubernetes writes it: "1048576", "512Mi", "1.5G". A closing B is allowed.
func ParseBytes(s string) (int64, error) {
	value, suffix := cutNumber(s)
	// To Kubernetes "512m" is half a byte, which nobody means.
	if suffix != "m" {
		unit, binary := strings.CutSuffix(strings.TrimSuffix(strings.ToLower(suffix), "b"), "i")
		base := 1000.0
		if binary {
			base = 1024
		}
		power := slices.Index([]string{"", "k", "m", "g", "t"}, unit)
		if size := value * math.Pow(base, float64(power)); power >= 0 && (power > 0 || !binary) && size < 1<<62 {
			return int64(size), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size, such as 200Mi or 1G", s)
}

// ParseDuration reads Go's notation, which may start with days: "30s", "1h30m", "7d".
func ParseDuration(s string) (time.Duration, error) {
	const maxDays = 36500
	rest, days := strings.ToLower(strings.ReplaceAll(s, " ", "")), 0.0
	if value, suffix := cutNumber(rest); strings.HasPrefix(suffix, "d") && value <= maxDays {
		rest, days = cmp.Or(suffix[1:], "0"), value
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || d > maxDays*24*time.Hour {
		return 0, fmt.Errorf("%q is not a duration, such as 30s, 5m or 7d", s)
	}
	return d + time.Duration(days*24*float64(time.Hour)), nil
}

func parseCount(s string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(s))
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a whole number, zero or more", s)
	}
	return n, nil
}

func parseSwitch(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", s)
}

// text drops the line break that ends a block scalar, which no pattern is meant to match.
func text(s string) (string, error) { return strings.TrimRight(s, "\n"), nil }
