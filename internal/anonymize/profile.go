package anonymize

import (
	"bytes"

	"github.com/google/pprof/profile"
)

// Profile drops a pprof profile's labels and comments, whose keys and values the operator
// is free to fill with names. What does not parse becomes empty.
func Profile(data []byte) []byte {
	p, err := profile.ParseData(data)
	if err != nil {
		return []byte{}
	}
	p.Comments, p.DocURL = nil, ""
	for _, sample := range p.Sample {
		sample.Label, sample.NumLabel, sample.NumUnit = nil, nil, nil
	}
	var out bytes.Buffer
	if err := p.Write(&out); err != nil {
		return []byte{}
	}
	return out.Bytes()
}
