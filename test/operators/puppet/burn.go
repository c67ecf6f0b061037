package main

import (
	"crypto/sha256"
	"flag"
	"syscall"
	"time"
)

// burn keeps a core busy until the process has used so much more CPU, however loaded the machine is.
func init() {
	acts["burn"] = func(flags *flag.FlagSet) func() {
		amount := flags.Duration("cpu", time.Second, "how much")
		return func() { burnCPU(*amount) }
	}
}

// burnCPU is the function that a CPU profile should name.
//
//go:noinline
func burnCPU(amount time.Duration) {
	block := make([]byte, 64<<10)
	for end := usedCPU() + amount; usedCPU() < end; {
		block[0] = sha256.Sum256(block)[0]
	}
}

func usedCPU() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
