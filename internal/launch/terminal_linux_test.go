package launch

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// TestMain lets a test start this binary as the launcher, which starts it again as the command.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "launcher":
		os.Exit(launcher(os.Args[1]))
	case "in-its-own-group":
		if err := unix.Setpgid(0, 0); err != nil {
			panic(err)
		}
		fallthrough
	case "in-the-launchers-group":
		os.Exit(countInterrupts())
	}
	os.Exit(m.Run())
}

func launcher(role string) int {
	command, err := Start([]string{os.Args[0], role}, func(io.Reader) {})
	if err != nil {
		panic(err)
	}
	ended, err := command.Wait()
	if err != nil {
		panic(err)
	}
	return ended.ExitCode
}

// countInterrupts returns how many came before SIGTERM.
func countInterrupts() (n int) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM)
	fmt.Println("ready")
	for <-signals == unix.SIGINT {
		n++
		fmt.Println("interrupted")
	}
	return n
}

func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	t.Cleanup(func() { keyboard.Close() })
	check(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	check(err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	t.Cleanup(func() { terminal.Close() })
	return keyboard, terminal
}

func TestControlCReachesTheCommandOnce(t *testing.T) {
	for _, role := range []string{"in-the-launchers-group", "in-its-own-group"} {
		t.Run(role, func(t *testing.T) {
			keyboard, terminal := openTerminal(t)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, os.Args[0], role, "launcher")
			cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
			cmd.Cancel = func() error { return cmd.Process.Signal(unix.SIGTERM) }
			stdout, err := cmd.StdoutPipe()
			if err == nil {
				err = cmd.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			for lines := bufio.NewScanner(stdout); err == nil && lines.Scan(); {
				if lines.Text() == "ready" {
					_, err = keyboard.WriteString("\x03")
				} else {
					err = cmd.Process.Signal(unix.SIGTERM)
				}
			}
			if waitErr := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
				t.Errorf("the command was interrupted %d times (%v, %v)", cmd.ProcessState.ExitCode(), err, waitErr)
			}
		})
	}
}
