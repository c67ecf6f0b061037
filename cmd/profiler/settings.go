package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/pflag"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/sidecar"
)

// addSidecarFlags adds the flags that watch and run share.
func addSidecarFlags(flags *pflag.FlagSet) *sidecar.Options {
	o := &sidecar.Options{}
	flags.StringVar(&o.Listen, "listen", sidecar.DefaultListen, "`address` of the dashboard and the API")
	flags.StringVar(&o.MetricsListen, "metrics-listen", "127.0.0.1:7071", "`address` of /metrics and /healthz, \":7071\" in a pod; --metrics-listen= turns it off")
	flags.StringVar(&o.Token, "token", "", "`token` that the dashboard and the API require")
	flags.BoolVar(&o.AllowRemote, "allow-remote", false, "let --listen go beyond loopback without a token")
	flags.StringVar(&o.DataDir, "data-dir", "", "`directory` of the recording, which is continued if there is one (default /data in a pod, else a new temporary one)")
	flags.StringVar(&o.ConfigFile, "config", "", "config `file`")
	flags.BoolVar(&o.ReadMemory, "read-memory", true, "read a Go operator's profiles, caches and queues from its memory")
	flags.Func("max-size", "maximum `size` of the data directory, which the config file can only lower (default 200Mi)", func(s string) (err error) {
		o.MaxSize, err = config.ParseBytes(s)
		return err
	})
	flags.Func("pprof-url", "base `URL` of the operator's pprof, such as http://127.0.0.1:8082 (default: discovered)", setURL(&o.PprofURL))
	flags.Func("operator-metrics-url", "`URL` of the operator's own metrics (default: discovered)", setURL(&o.MetricsURL))
	flags.BoolVar(&o.ServePprof, "serve-pprof", false, "serve the operator's heap and goroutine profiles at /debug/pprof/ on the metrics port, read from its memory")
	flags.StringVar(&o.UploadURL, "upload-url", "", "upload history and incidents to this `URL`, as s3://BUCKET/PREFIX; the AWS_ variables give the credentials, endpoint and region")
	return o
}

const environmentHelp = `

Each flag can also be set in the environment, as PROFILER_DATA_DIR for --data-dir. The flag wins,
and an empty variable counts as not set. The profiler uses at most one core and aims for 26 MiB of
Go memory, unless GOMAXPROCS or GOMEMLIMIT is set.`

func setURL(target *string) func(string) error {
	return func(s string) error {
		if u, err := url.Parse(s); s != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "") {
			return errors.New("want a URL such as http://127.0.0.1:8082")
		}
		*target = s
		return nil
	}
}

// readEnvironment fills the flags that were not given from PROFILER_ variables. It returns the first mistake.
func readEnvironment(flags *pflag.FlagSet) (mistake error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "PROFILER_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !f.Changed {
			if err := flags.Set(f.Name, value); err != nil && mistake == nil {
				mistake = fmt.Errorf("%s: %w", name, err)
			}
		}
	})
	return mistake
}

// openSidecar makes the runtime fit a sidecar, and opens one.
func openSidecar(o *sidecar.Options) (*sidecar.Sidecar, error) {
	// With one processor no thread spins at each wake-up, and a fault costs the node at most a core.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	// The container's limit is 64Mi, and SQLite and the program's own pages lie outside Go's count.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(26 << 20)
	}
	o.Version, o.Log = version, slog.New(slog.NewTextHandler(os.Stderr, nil)).With("from", "profiler")
	slog.SetDefault(o.Log)
	if o.DataDir != "" {
		return sidecar.New(*o)
	}
	dir, err := os.MkdirTemp("", "operator-profiler-")
	if err != nil {
		return nil, fmt.Errorf("making a data directory (name one with --data-dir): %w", err)
	}
	o.DataDir = dir
	s, err := sidecar.New(*o)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	o.Log.Info("recording", "directory", dir)
	return s, nil
}
