package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"
)

var logOutput io.Writer = os.Stderr

// logLine writes one line as controller-runtime's production logger does. Fields are keys and values in turn.
func logLine(level, message string, fields ...any) {
	line := fmt.Appendf(nil, `{"level":%q,"ts":%q,"msg":%q`, level, time.Now().UTC().Format(time.RFC3339Nano), message)
	for i := 0; i+1 < len(fields); i += 2 {
		value, err := json.Marshal(fields[i+1])
		check(err)
		line = fmt.Appendf(line, ",%q:%s", fields[i], value)
	}
	_, err := logOutput.Write(append(line, "}\n"...))
	check(err)
}
