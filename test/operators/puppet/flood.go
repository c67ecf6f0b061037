package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"strings"
	"time"
)

// flood logs what a reader would rather not get, or a great deal of what it would. It ends with the line "flooded".
func init() {
	acts["flood"] = func(flags *flag.FlagSet) func() {
		with := flags.String("with", "lines", "noise, nesting, one-line, starts, pairs (a start, an end), or lines (a start, 98 others, an end)")
		count := flags.Int("count", 100000, "bytes, levels or lines")
		rate := flags.Int("rate", 0, "lines a second (default: all at once)")
		return func() {
			out := bufio.NewWriterSize(logOutput, 64<<10)
			switch *with {
			case "noise":
				_, _ = io.CopyN(out, rand.Reader, int64(*count))
			case "nesting":
				_, _ = out.WriteString(strings.Repeat(`{"a":`, *count) + "1" + strings.Repeat("}", *count))
			case "one-line":
				for chunk, left := bytes.Repeat([]byte("x"), 1<<16), *count; left > 0; left -= len(chunk) {
					_, _ = out.Write(chunk)
				}
			default:
				floodLines(out, *count, *rate, map[string]int{"starts": 1, "pairs": 2, "lines": 100}[*with])
			}
			_ = out.WriteByte('\n')
			check(out.Flush())
			logLine("info", "flooded")
		}
	}
}

// floodLines logs reconciles of so many lines each.
func floodLines(out *bufio.Writer, count, rate, each int) {
	const format = `{"level":%q,"ts":%q,"msg":%q,"controller":"flood","controllerGroup":"puppet.example.com","controllerKind":"Flood",` +
		`"Flood":{"name":"flood-%[4]d","namespace":"default"},"namespace":"default","name":"flood-%[4]d","reconcileID":"00000000-0000-4000-8000-%012[4]d"}` + "\n"
	began := time.Now()
	for i := range count {
		level, message, n := "info", "Checked a dependent object", i/each
		switch i % each {
		case 0:
			level, message = "Level(-5)", "Reconciling"
		case each - 1:
			level, message = "Level(-5)", "Reconcile successful"
		}
		fmt.Fprintf(out, format, level, time.Now().UTC().Format(time.RFC3339Nano), message, n)
		if rate > 0 && i%100 == 99 {
			check(out.Flush())
			time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / time.Duration(rate))))
		}
	}
}
