//go:build !linux

package collect

import "errors"

func (*pseudoFile) readStart() (int, error) { return 0, errors.ErrUnsupported }
