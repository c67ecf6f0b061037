package attribute

import (
	"slices"
	"strings"
	"time"
)

// Some operators log neither a start, an end nor an id, only lines of their own that name the
// object. A reconcile logs the same lines each time, so where they come round again the next has begun.

// A round is the wordings of the lines of a run that is known by nothing else.
type round struct {
	// wordings are in the order of their first use.
	wordings []uint32
	// varied is set where the object's previous round had several.
	varied bool
}

const (
	// roundPatience is how long a run waits for its first line to recur. That can be one that is logged only once.
	roundPatience = 5 * time.Second
	maxWordings   = 32
)

// endsAt reports whether a line that comes so long after the round's start begins the next.
func (r *round) endsAt(wording uint32, age time.Duration) bool {
	i := slices.Index(r.wordings, wording)
	switch {
	case i < 0:
		return len(r.wordings) == maxWordings
	case age >= roundPatience:
		return true
	}
	// A line that is logged for each of several parts repeats before any other comes.
	return i == 0 && (len(r.wordings) > 1 || !r.varied)
}

func (r *round) add(wording uint32) {
	if !slices.Contains(r.wordings, wording) && len(r.wordings) < maxWordings {
		r.wordings = append(r.wordings, wording)
	}
}

// wordingOf hashes the first plain words of a message, which leaves out most names, numbers and ids.
func wordingOf(message string) uint32 {
	const offset, prime, maxWords = 2166136261, 16777619, 8 // FNV-1a
	hash, words := uint32(offset), 0
	for word := range strings.FieldsSeq(message) {
		if word = strings.TrimRight(word, ",.:;!"); consistsOf(word, letters) {
			for i := range len(word) {
				hash = (hash ^ uint32(word[i])) * prime
			}
		}
		if words++; words == maxWords {
			break
		}
	}
	return hash
}
