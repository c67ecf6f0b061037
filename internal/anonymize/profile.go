package anonymize

import (
	"bytes"

	"github.com/google/pprof/profile"
)

// Profile replaces the values of a pprof profile's labels, which the operator is
// free to fill with names, and drops its comments. What does not parse becomes empty.
func (a *Anonymizer) Profile(data []byte) []byte {
	p, err := profile.ParseData(data)
	if err != nil {
		return []byte{}
	}
	p.Comments = nil
	for _, sample := range p.Sample {
		for key, values := range sample.Label {
			// Samples can share a slice of values.
			pseudonyms := make([]string, len(values))
			for i, value := range values {
				pseudonyms[i] = a.Name(value)
			}
			sample.Label[key] = pseudonyms
		}
	}
	var out bytes.Buffer
	if err := p.Write(&out); err != nil {
		return []byte{}
	}
	return out.Bytes()
}
