// Package profileview draws a profile with pprof's own web pages, in bounded memory.
package profileview

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/google/pprof/driver"
	"github.com/google/pprof/profile"
)

// mounting admits one caller at a time, since the driver's options are global.
var mounting sync.Mutex

// Serve answers with one of pprof's pages: "flamegraph", "top" or "peek". With a
// base, it shows the difference. After an error, nothing has been written.
func Serve(w http.ResponseWriter, req *http.Request, page string, data, base []byte) error {
	if page != "flamegraph" && page != "top" && page != "peek" {
		// The others read local files, or run programs.
		return fmt.Errorf("pprof's page %q is not served", page)
	}
	mounting.Lock()
	defer mounting.Unlock()
	p, err := prune(data, base, req.URL.Query())
	if err != nil {
		return err
	}
	// The driver wants a directory for its settings, though none are saved.
	if _, err := os.UserConfigDir(); err != nil {
		if err := errors.Join(os.Setenv("HOME", os.DevNull), os.Unsetenv("XDG_CONFIG_HOME")); err != nil {
			return err
		}
	}
	// Mounting afresh for each page leaves nothing in memory between them.
	return driver.PProf(&driver.Options{
		Flagset: &flags{FlagSet: flag.NewFlagSet("pprof", flag.ContinueOnError)},
		Fetch:   sealed{p}, Sym: sealed{}, Obj: sealed{}, UI: silent{},
		HTTPServer: func(args *driver.HTTPServerArgs) error {
			args.Handlers["/"+page].ServeHTTP(amended{w}, req)
			return nil
		},
	})
}

// flags gives the driver the same command line each time. A page's options are in its URL.
type flags struct{ *flag.FlagSet }

func (f *flags) StringList(name, value, usage string) *[]*string {
	return &[]*string{f.String(name, value, usage)}
}
func (*flags) ExtraUsage() string   { return "" }
func (*flags) AddExtraUsage(string) {}

func (f *flags) Parse(func()) []string {
	// Nothing listens on this address, since HTTPServer takes the listener's place.
	_ = f.FlagSet.Parse([]string{"-http=localhost:1", "-no_browser", "capture"}) // the driver defines both flags
	return f.Args()
}

// sealed gives the driver its one profile, and keeps it from files and the network.
type sealed struct{ profile *profile.Profile }

// Fetch names no source, so that the driver saves no copy.
func (s sealed) Fetch(string, time.Duration, time.Duration) (*profile.Profile, string, error) {
	return s.profile, "", nil
}
func (sealed) Symbolize(string, driver.MappingSources, *profile.Profile) error { return nil }
func (sealed) Open(string, uint64, uint64, uint64, string) (driver.ObjFile, error) {
	return nil, errors.ErrUnsupported
}
func (sealed) Disasm(string, uint64, uint64, bool) ([]driver.Inst, error) {
	return nil, errors.ErrUnsupported
}

// silent keeps the driver off the terminal. A page shows its own errors.
type silent struct{}

func (silent) ReadLine(string) (string, error)     { return "", io.EOF }
func (silent) Print(...any)                        {}
func (silent) PrintErr(...any)                     {}
func (silent) IsTerminal() bool                    { return false }
func (silent) WantBrowser() bool                   { return false }
func (silent) SetAutoComplete(func(string) string) {}
