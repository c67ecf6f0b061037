//go:build !linux

package collect

func newKernel() kernel { return &portable{} }
