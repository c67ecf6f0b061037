package main

import (
	"io"
	"log/slog"
	"strings"
)

// levelV5 is the verbosity at which controller-runtime logs the start and end of a reconcile.
const levelV5 slog.Level = -5

// newLogger writes what controller-runtime does with --zap-log-level=5.
func newLogger(w io.Writer) *slog.Logger {
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{
		Level: levelV5,
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			switch {
			case a.Key == slog.TimeKey:
				a.Key = "ts"
			case a.Key == slog.LevelKey && a.Value.Any() == levelV5:
				a.Value = slog.StringValue("Level(-5)")
			case a.Key == slog.LevelKey:
				a.Value = slog.StringValue(strings.ToLower(a.Value.String()))
			}
			return a
		},
	}))
}

func controllerLogger(log *slog.Logger, kind string) *slog.Logger {
	return log.With("controller", strings.ToLower(kind), "controllerGroup", group, "controllerKind", kind)
}
