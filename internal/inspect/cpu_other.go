//go:build !linux

package inspect

import "time"

// Only Linux lets a process be read, so nothing is spent here.
func threadCPU() time.Duration { return 0 }
