package main

import (
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"sync"
)

// series holds controller-runtime's metrics, by name and labels as they are printed.
var series = struct {
	sync.Mutex
	values map[string]float64
}{values: map[string]float64{}}

func addMetric(name, labels string, delta float64) {
	series.Lock()
	defer series.Unlock()
	series.values[name+"{"+labels+"}"] += delta
}

func serveMetrics(w http.ResponseWriter, _ *http.Request) {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	series.Lock()
	defer series.Unlock()
	for _, name := range slices.Sorted(maps.Keys(series.values)) {
		fmt.Fprintln(w, name, series.values[name])
	}
	fmt.Fprintln(w, "go_goroutines", runtime.NumGoroutine())
	fmt.Fprintln(w, "go_memstats_heap_alloc_bytes", memory.HeapAlloc)
	fmt.Fprintln(w, "go_memstats_heap_inuse_bytes", memory.HeapInuse)
}
