// Package human writes quantities as people read them in a sentence.
package human

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Bytes gives a size in binary units: "512 MiB", "9.8 MiB".
func Bytes[T int64 | float64](n T) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for math.Abs(size) >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return Number(size) + " " + units[0]
}

// Number keeps two significant digits of a small number, and all the whole ones of a large.
func Number(v float64) string {
	if math.Abs(v) >= 10 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 2, 64), 64) // its own output always parses
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Seconds gives a length of time in the unit that suits it: "300 ms", "45 s", "25 min".
func Seconds(s float64) string {
	switch size := math.Abs(s); {
	case size > 0 && size < 1:
		return Number(s*1000) + " ms"
	case size < 120:
		return Number(s) + " s"
	case size < 120*60:
		return Number(s/60) + " min"
	case size < 48*3600:
		return Number(s/3600) + " h"
	default:
		return Number(s/86400) + " days"
	}
}

// Duration is Seconds for a time.Duration.
func Duration(d time.Duration) string { return Seconds(d.Seconds()) }

// Percent gives a fraction as "85%".
func Percent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }

// Count gives a number with its noun, which must take an "s" or "es": "1 core", "7 processes".
func Count[T int | int64 | float64](n T, noun string) string {
	number := Number(float64(n))
	switch {
	case number == "1":
		return "1 " + noun
	case strings.HasSuffix(noun, "s"):
		return number + " " + noun + "es"
	default:
		return number + " " + noun + "s"
	}
}

// List joins the first few words, and counts the rest: "a, b, c and 2 more".
func List(words []string, most int) string {
	if len(words) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:most], ", "), len(words)-most)
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}
