//go:build !linux

package collect

import (
	"os"
	"time"
)

// A fileWatch tells of no change off Linux, where a log file is polled.
type fileWatch struct{ changed chan struct{} }

func watchFiles() *fileWatch                { return &fileWatch{} }
func (*fileWatch) working() bool            { return false }
func (*fileWatch) watchFolderOf(string)     {}
func (*fileWatch) watchFile(string)         {}
func (*fileWatch) close()                   {}
func createdSince(*os.File, time.Time) bool { return false }
