//go:build !linux

package collect

import (
	"errors"
	"os"
	"time"
)

// A fileWatch reports no change off Linux, where a log file is polled.
type fileWatch struct{ sleeper }

func watchFiles() *fileWatch { return &fileWatch{make(sleeper, 1)} }

func (w *fileWatch) awaitWrite(d time.Duration) bool {
	w.wait(d)
	return false
}

func (*fileWatch) working() bool            { return false }
func (*fileWatch) watchDirectoryOf(string)  {}
func (*fileWatch) watchFile(string)         {}
func (*fileWatch) close()                   {}
func createdSince(*os.File, time.Time) bool { return false }

func readCached(*os.File, []byte, int64) (int, error) { return 0, errors.ErrUnsupported }
