// Command operator runs real client-go informers and work queues, without an API server, for tests to read.
// Its argument picks what it runs. It prints one line of JSON when that stands, and another for each line of input.
package main

import (
	"bufio"
	"encoding/json"
	_ "net/http/pprof" // as in every real operator; without it the linker turns the heap profile off
	"os"
	"sync"
)

// secret is planted in objects and in keys.
const secret = "hunter2-PLANTED"

var (
	mu    sync.Mutex
	truth = map[string]float64{}
)

func note(name string, value float64) {
	mu.Lock()
	defer mu.Unlock()
	truth[name] += value
}

func main() {
	map[string]func(){"caches": caches, "filling": filling, "leak": leak, "queues": queues, "loops": loops}[os.Args[1]]()
	for input := bufio.NewScanner(os.Stdin); ; {
		mu.Lock()
		_ = json.NewEncoder(os.Stdout).Encode(truth)
		mu.Unlock()
		if !input.Scan() {
			return
		}
		if input.Text() == "stop" {
			stop()
		}
	}
}
