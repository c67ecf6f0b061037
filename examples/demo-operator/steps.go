package main

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"time"
)

// A step is what a child does: it waits, and then works while it holds some memory.
type step struct {
	wait, work time.Duration
	mib        int
}

// steps is keyed by the name under which the child is started.
var steps = map[string]step{
	"render": {work: 120 * time.Millisecond, mib: 8},
	"upload": {wait: 200 * time.Millisecond, work: 20 * time.Millisecond, mib: 1},
	"ping":   {work: 50 * time.Millisecond, mib: 1},
	"dump":   {work: 2 * time.Second, mib: 48},
	"sign":   {work: 80 * time.Millisecond, mib: 1},
}

// run returns the child's exit status.
func (s step) run(args []string) int {
	time.Sleep(s.wait)
	data := bytes.Repeat([]byte{1}, s.mib*mebibyte)
	hash := sha256.New()
	for i, end := 0, time.Now().Add(s.work); time.Now().Before(end); i = (i + 1) % s.mib {
		hash.Write(data[i*mebibyte:][:mebibyte])
	}
	if slices.Contains(args, brokenObject) {
		return 1
	}
	return 0
}
