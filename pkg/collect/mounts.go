package collect

import (
	"strings"

	"github.com/prometheus/procfs"
)

func readMounts(pid int) []*procfs.MountInfo {
	mounts, _ := procfs.GetProcMounts(pid) // no mounts: the callers say what that costs
	return mounts
}

// mountRoot is the directory that shows at a mount point. systemd's unit names hold backslashes, which mountinfo writes in octal.
func mountRoot(m *procfs.MountInfo) string { return strings.ReplaceAll(m.Root, `\134`, `\`) }
