package collect

import (
	"bytes"
	"math"
)

// number reads the digits that text starts with, after any blanks. It gives zero
// for anything else ("max", "-1"), and stops at the largest int64.
func number(text []byte) int64 {
	var n int64
	for _, c := range bytes.TrimLeft(text, " \t") {
		if c < '0' || c > '9' {
			break
		}
		digit := int64(c - '0')
		if n > (math.MaxInt64-digit)/10 {
			return math.MaxInt64
		}
		n = n*10 + digit
	}
	return n
}

// keyed reads the number on the line that starts with key and a blank.
func keyed(text []byte, key string) int64 {
	for line := range bytes.Lines(text) {
		if len(line) > len(key) && line[len(key)] == ' ' && string(line[:len(key)]) == key {
			return number(line[len(key):])
		}
	}
	return 0
}
