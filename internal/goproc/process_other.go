//go:build !linux

package goproc

import "fmt"

// Open fails with ErrUnsupported.
func Open(int) (*Process, error) {
	return nil, fmt.Errorf("%w: memory is read only on Linux", ErrUnsupported)
}
