//go:build !linux

package sidecar

import "context"

// A cpuAlarm cannot be set off Linux.
type cpuAlarm struct{}

func relayAlarms(context.Context, func()) {}
func (*cpuAlarm) arm(int) bool            { return false }
func (*cpuAlarm) close()                  {}
