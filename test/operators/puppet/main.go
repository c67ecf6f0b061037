// Puppet is an operator that does what a test tells it to, and needs no cluster.
//
//	puppet --pprof-bind-address 127.0.0.1:8082 --do "reconcile -every 1s -- burn -cpu 100ms" --do "grow -after 1m"
//
// Each act has a file of its own. Acts run side by side, and can also be posted to /acts on the control port.
package main

import (
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

func main() {
	var (
		script      []func()
		pprofAddr   = flag.String("pprof-bind-address", "", "serve pprof here")
		metricsAddr = flag.String("metrics-bind-address", "", "serve controller-runtime's metrics here")
		controlAddr = flag.String("control", "", "take acts here")
		logFile     = flag.String("log-file", "", "log to this file, not to stderr")
		once        = flag.Bool("once", false, "exit when the acts are done")
		stopStatus  = flag.Int("stop-status", 0, "exit with this status when told to stop")
	)
	flag.Func("do", "an act and its flags (repeatable)", func(line string) error {
		perform, err := parseAct(line)
		script = append(script, perform)
		return err
	})
	flag.Parse()

	if *logFile != "" {
		file, err := os.OpenFile(*logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		check(err)
		logOutput = file
	}
	serve(*pprofAddr, map[string]http.HandlerFunc{"/debug/pprof/": pprof.Index, "/debug/pprof/profile": pprof.Profile})
	serve(*metricsAddr, map[string]http.HandlerFunc{"/metrics": serveMetrics})
	serve(*controlAddr, map[string]http.HandlerFunc{"GET /acts": listActs, "POST /acts": startAct})

	var running sync.WaitGroup
	for _, perform := range script {
		running.Go(perform)
	}
	if *once {
		running.Wait()
		return
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	<-stop
	os.Exit(*stopStatus)
}

// serve does nothing without an address.
func serve(addr string, routes map[string]http.HandlerFunc) {
	if addr == "" {
		return
	}
	listener, err := net.Listen("tcp", addr)
	check(err)
	mux := http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	go func() { check(http.Serve(listener, mux)) }()
}

func listActs(w http.ResponseWriter, _ *http.Request) {
	for name := range acts {
		fmt.Fprintln(w, name)
	}
}

func startAct(w http.ResponseWriter, r *http.Request) {
	var perform func()
	line, err := io.ReadAll(r.Body)
	if err == nil {
		perform, err = parseAct(string(line))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// The answer goes first, since the act may end the process.
	w.Header().Set("Content-Length", "0")
	check(http.NewResponseController(w).Flush())
	go perform()
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "puppet:", err)
		os.Exit(2)
	}
}
