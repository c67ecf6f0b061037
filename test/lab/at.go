package lab

import "testing"

// At is the API of a profiler that the test has started in some other way.
func At(t testing.TB, url string) *Sidecar { return &Sidecar{URL: url, t: t} }
