package main

import (
	"flag"
	"fmt"
	"strings"
	"time"
)

// An act declares its flags, and returns what to do once they are parsed.
type act func(flags *flag.FlagSet) (perform func())

// acts is filled by each act's file.
var acts = map[string]act{}

// parseAct reads a line such as "burn -cpu 1s -every 5s". Every act takes -after, -every and -times.
func parseAct(line string) (func(), error) {
	words := strings.Fields(line)
	if len(words) == 0 || acts[words[0]] == nil {
		return nil, fmt.Errorf("no such act: %q", line)
	}
	flags := flag.NewFlagSet(words[0], flag.ContinueOnError)
	after := flags.Duration("after", 0, "wait this long first")
	every := flags.Duration("every", 0, "repeat, with starts at least this far apart")
	times := flags.Int("times", 0, "how often in all (default: once, or for ever with -every)")
	perform := acts[words[0]](flags)
	return func() {
		time.Sleep(*after)
		for n := 1; ; n++ {
			next := time.Now().Add(*every)
			perform()
			if n == *times || *times == 0 && *every == 0 {
				return
			}
			time.Sleep(time.Until(next))
		}
	}, flags.Parse(words[1:])
}
