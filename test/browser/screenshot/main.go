// Screenshot runs the demo under the profiler, and saves a picture of the
// overview once it has its findings and some history to show.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/operator-profiler/operator-profiler/test/browser"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func main() {
	output := flag.String("o", "dashboard.png", "the file to write")
	history := flag.Duration("history", 100*time.Second, "how long the demo runs first")
	flag.Parse()
	if err := run(*output, *history); err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

func run(output string, history time.Duration) error {
	dir, err := os.MkdirTemp("", "screenshot")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	url, stop, err := startDemo(dir)
	if err != nil {
		return err
	}
	defer stop()
	time.Sleep(history)

	picture, err := photograph(url)
	if err != nil {
		return err
	}
	return os.WriteFile(output, picture, 0o644) //nolint:gosec // a picture for the README
}

func startDemo(dir string) (url string, stop func(), err error) {
	build := exec.Command("go", "build", "-C", lab.Path(), "-o", dir, "./cmd/profiler", "./examples/demo-operator")
	if out, err := build.CombinedOutput(); err != nil {
		return "", nil, fmt.Errorf("build the demo: %w\n%s", err, out)
	}
	addrs, err := freeAddrs(2)
	if err != nil {
		return "", nil, err
	}
	dashboard, metrics := addrs[0], addrs[1]
	demo := exec.Command(filepath.Join(dir, "profiler"), "run",
		"--listen", dashboard, "--metrics-listen", metrics, "--data-dir", filepath.Join(dir, "data"),
		"--", filepath.Join(dir, "demo-operator"))
	if err := demo.Start(); err != nil {
		return "", nil, err
	}
	return "http://" + dashboard, func() {
		_ = demo.Process.Signal(os.Interrupt)
		_ = demo.Wait()
	}, nil
}

func freeAddrs(n int) ([]string, error) {
	var addrs []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // only at the end, so that the ports differ
		addrs = append(addrs, listener.Addr().String())
	}
	return addrs, nil
}

func photograph(url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	tab, stop, err := browser.Start(ctx, 1280, 1120)
	if err != nil {
		return nil, err
	}
	defer stop()
	err = chromedp.Do(tab, chromedp.Navigate(url+"/#/overview?by=kind"), chromedp.WaitVisible(chromedp.CSS(".entry-links")))
	if err != nil {
		return nil, fmt.Errorf("wait for a finding: %w", err)
	}
	return chromedp.Run(tab, chromedp.CaptureScreenshot())
}
