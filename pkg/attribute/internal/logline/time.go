package logline

import (
	"strconv"
	"strings"
	"time"
)

// parseTime reads a date or an epoch. Anything else is the zero time.
func parseTime(s string) time.Time {
	if t, _, ok := cutDate(s); ok {
		return t
	}
	return parseEpoch(s)
}

// cutDate takes a timestamp off s: RFC 3339, ISO 8601, Python's or that of Go's
// log package. One without a zone is taken as UTC, as containers have it.
func cutDate(s string) (t time.Time, rest string, ok bool) {
	const length = len("2006-01-02T15:04:05")
	if len(s) < length || s[4] != '-' && s[4] != '/' || s[7] != s[4] || s[10] != 'T' && s[10] != ' ' || s[13] != ':' || s[16] != ':' {
		return time.Time{}, s, false
	}
	year, month, day := number(s[:4]), number(s[5:7]), number(s[8:10])
	hour, minute, second := number(s[11:13]), number(s[14:16]), number(s[17:19])
	if min(hour, minute, second) < 0 || min(month, day) < 1 || year < 1970 || year > 2200 ||
		month > 12 || day > 31 || hour > 23 || minute > 59 || second > 60 {
		return time.Time{}, s, false
	}
	rest = s[length:]
	nanos := 0
	if len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') {
		var fraction string
		fraction, rest = cutDigits(rest[1:])
		nanos = int(leadingDigits(fraction, "", 9))
	}
	offset, rest := cutZone(rest)
	return time.Date(year, time.Month(month), day, hour, minute, second, nanos, time.UTC).Add(-offset), rest, true
}

// cutZone takes off Z, ±hh, ±hhmm or ±hh:mm.
func cutZone(s string) (offset time.Duration, rest string) {
	if len(s) < 3 || s[0] != '+' && s[0] != '-' || number(s[1:3]) < 0 {
		return 0, strings.TrimPrefix(s, "Z")
	}
	offset, rest = time.Duration(number(s[1:3]))*time.Hour, s[3:]
	if m := strings.TrimPrefix(rest, ":"); len(m) >= 2 && number(m[:2]) >= 0 {
		offset, rest = offset+time.Duration(number(m[:2]))*time.Minute, m[2:]
	}
	if s[0] == '-' {
		offset = -offset
	}
	return offset, rest
}

// parseEpoch reads seconds, millis, micros or nanos since 1970, told apart by
// their size. It works on the digits, since a float64 would round them.
func parseEpoch(s string) time.Time {
	whole, rest := cutDigits(s)
	var fraction string
	if strings.HasPrefix(rest, ".") {
		fraction, rest = cutDigits(rest[1:])
	}
	places := len(whole)
	if rest != "" {
		if whole == "" || rest[0] != 'e' && rest[0] != 'E' {
			return time.Time{}
		}
		exponent, err := strconv.Atoi(rest[1:])
		if err != nil {
			return time.Time{}
		}
		places += exponent
	}
	// From 2001 to 2255 there are ten digits of seconds, and 19 of nanoseconds fit an int64.
	if places != 10 && places != 13 && places != 16 && places != 19 || whole == "" || whole[0] == '0' || whole[0] == '9' {
		return time.Time{}
	}
	return time.Unix(0, leadingDigits(whole, fraction, 19)).UTC()
}

// leadingDigits is the number made by the first n digits of a and then b, padded with zeros.
func leadingDigits(a, b string, n int) (value int64) {
	for i := range n {
		value *= 10
		if i < len(a) {
			value += int64(a[i] - '0')
		} else if i-len(a) < len(b) {
			value += int64(b[i-len(a)] - '0')
		}
	}
	return value
}

func cutDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return s[:i], s[i:]
}

// number is the value of a few digits, or -1 if s holds anything else.
func number(s string) int {
	if _, rest := cutDigits(s); rest != "" {
		return -1
	}
	return int(leadingDigits(s, "", len(s)))
}
