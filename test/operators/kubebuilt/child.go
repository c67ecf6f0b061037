package main

import (
	"context"
	"os"
	"os/exec"
	"time"
)

// runChild starts this program again, with nothing that says for which object.
func runChild(ctx context.Context, length time.Duration) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return exec.CommandContext(ctx, self, "--spin="+length.String()).Run()
}

func spinFor(length time.Duration) {
	for began := time.Now(); time.Since(began) < length; {
		_ = os.Getppid()
	}
}
