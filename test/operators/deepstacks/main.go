// Deepstacks holds memory at 50,000 different stacks of over 64 frames, and then serves pprof.
package main

import (
	"flag"
	"log"
	"net/http"
	_ "net/http/pprof"
	"runtime"
)

const stacks, depth = 50_000, 62

var held = make([][]byte, stacks)

// descend spells the bits of path in the lines of its calls. Every 500th stack holds far more than the rest.
//
//go:noinline
func descend(i, path, left int) {
	switch {
	case left == 0 && i%500 == 0:
		held[i] = make([]byte, 64<<10)
	case left == 0:
		held[i] = make([]byte, 64)
	case path&1 == 0:
		descend(i, path>>1, left-1)
	default:
		descend(i, path>>1, left-1)
	}
}

func main() {
	addr := flag.String("pprof-bind-address", "127.0.0.1:6060", "where to serve pprof")
	flag.Parse()
	runtime.MemProfileRate = 1
	for i := range stacks {
		descend(i, i, depth)
	}
	runtime.GC()
	// Sampling all that pprof itself allocates would be slow. Samples are scaled by the rate at the time of reading.
	runtime.MemProfileRate = 512 << 10
	log.Fatal(http.ListenAndServe(*addr, nil))
}
