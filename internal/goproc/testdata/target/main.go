// Target is the program that the tests read. It takes a command on each line of its input, and answers each with a line.
// Every supported release of Go compiles it, so it imports little.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"
)

func main() {
	runtime.MemProfileRate = 16 << 10
	debug.SetGCPercent(-1) // only commands collect
	f := newFixture()
	startGoroutines(f)
	fmt.Println(runtime.Version())
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		command, arg, _ := strings.Cut(in.Text(), " ")
		fmt.Println(run(f, command, arg))
	}
}

var garbage []byte

func run(f *fixture, command, arg string) any {
	var stats runtime.MemStats
	switch command {
	case "heap", "goroutine": // as net/http/pprof's handler does
		file, err := os.Create(arg)
		check(err)
		check(pprof.Lookup(command).WriteTo(file, 0))
		check(file.Close())
	case "gc":
		runtime.GC()
	case "allocate": // until the runtime collects of its own accord
		runtime.ReadMemStats(&stats)
		debug.SetGCPercent(10)
		for n := stats.NumGC; stats.NumGC == n; runtime.ReadMemStats(&stats) {
			garbage = make([]byte, 64<<10)
			time.Sleep(100 * time.Microsecond)
		}
		debug.SetGCPercent(-1)
	case "stats":
		runtime.ReadMemStats(&stats)
		return fmt.Sprint(runtime.NumGoroutine(), stats.HeapAlloc, stats.NumGC, stats.LastGC, stats.PauseEnd[(stats.NumGC+254)%256])
	case "unprofile":
		runtime.MemProfileRate = 0
	case "release":
		close(release)
	case "spin":
		go spin()
		go spin()
		go spin()
	case "churn":
		debug.SetGCPercent(1)
		go churn(f.Churn)
	case "undumpable":
		syscall.Syscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0)
	case "exec":
		check(syscall.Exec(os.Args[0], os.Args, os.Environ()))
	default:
		panic(command)
	}
	return "ok"
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
