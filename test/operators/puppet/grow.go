package main

import (
	"flag"
	"os"
	"runtime"
	"time"
)

// grow fills the heap at a steady rate.
func init() {
	acts["grow"] = func(flags *flag.FlagSet) func() {
		rate := flags.Float64("rate", 100, "MiB a second")
		size := flags.Int("to", 1024, "stop at this many MiB")
		hold := flags.Duration("hold", time.Hour, "then keep them this long")
		report := flags.Int("report", 0, "at this many MiB, log the rate that was attained")
		return func() {
			heap := growHeap(*size, *rate, *report)
			time.Sleep(*hold)
			runtime.KeepAlive(heap)
		}
	}
}

// growHeap is the function that a heap profile should name.
//
//go:noinline
func growHeap(mebibytes int, rate float64, report int) (heap [][]byte) {
	began := time.Now()
	step := time.Duration(float64(time.Second) / rate)
	for range mebibytes {
		// After a stall it does not catch up, which would exceed the rate.
		next := time.Now().Add(step)
		block := make([]byte, 1<<20)
		for i := 0; i < len(block); i += os.Getpagesize() {
			block[i] = 1 // only a page that was written counts against a limit
		}
		if heap = append(heap, block); len(heap) == report {
			logLine("info", "grown", "rate", float64(report)/time.Since(began).Seconds())
		}
		time.Sleep(time.Until(next))
	}
	return heap
}
