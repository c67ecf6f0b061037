package collect

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"
)

// The files in an operator's working directories are not ours: they can be huge,
// half written or not files at all, and they hold secrets.

const (
	// maxObjectBytes bounds a file that holds a Kubernetes object, up to three times over.
	maxObjectBytes = 4 << 20
	maxLabelBytes  = 253
)

// errUnfitFile marks a file that waiting will not make readable.
var errUnfitFile = errors.New("too large, or not a regular file")

// openWithoutBlocking is os.Open, except that a FIFO without a writer does not hold it up.
func openWithoutBlocking(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// readJSONFile decodes into v the parts of a file that fit it. No error quotes the file's content.
func readJSONFile(name string, limit int64, v any) error {
	f, err := openWithoutBlocking(name)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return fmt.Errorf("%s: %w", name, errUnfitFile)
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(f, data); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	err = json.Unmarshal(data, v)
	if _, misfit := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !misfit {
		return fmt.Errorf("%s is not complete JSON", name)
	}
	return nil
}

// label makes a name from such a file short and printable.
func label(s string) string {
	return strings.Clone(strings.Map(func(r rune) rune {
		if r == utf8.RuneError || !unicode.IsGraphic(r) {
			return -1
		}
		return r
	}, s[:min(len(s), maxLabelBytes)]))
}
