package main

import (
	"bytes"
	"context"
	"log/slog"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	mebibyte = 1 << 20
	// The heap grows by some 24 MiB a second, to 192 MiB.
	swellRounds = 48
	swellRound  = time.Second / 6
)

// swell fills the heap, holds it, and lets it go, every three minutes.
func swell(ctx context.Context, log *slog.Logger) {
	for pause := 20 * time.Second; sleep(ctx, pause); pause = 2 * time.Minute {
		log.Info("Preloading every page and its images")
		var cache [][]byte
		for i := 0; i < swellRounds && sleep(ctx, swellRound); i++ {
			cache = append(cache, preloadPages(), preloadImages())
		}
		sleep(ctx, time.Minute)
		runtime.KeepAlive(cache)
		debug.FreeOSMemory()
	}
}

func preloadPages() []byte  { return bytes.Repeat([]byte("p"), mebibyte) }
func preloadImages() []byte { return bytes.Repeat([]byte("i"), 3*mebibyte) }
