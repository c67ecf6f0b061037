package collect

import (
	"os"
	"strings"
)

// A mount is one line of /proc/PID/mountinfo; see proc_pid_mountinfo(5).
type mount struct {
	// root is the folder of the file system that shows at point.
	root, point string
	fsType      string
	options     []string
}

func readMounts(pid int) []mount {
	text, _ := os.ReadFile(procPath(pid, "mountinfo")) // no mounts: the callers say what that costs
	return parseMounts(string(text))
}

func parseMounts(text string) []mount {
	var mounts []mount
	for line := range strings.Lines(text) {
		before, after, _ := strings.Cut(line, " - ")
		place, source := strings.Fields(before), strings.Fields(after)
		if len(place) < 5 || len(source) < 2 {
			continue
		}
		// systemd's unit names hold backslashes, which this file writes in octal.
		root := strings.ReplaceAll(place[3], `\134`, `\`)
		mounts = append(mounts, mount{root: root, point: place[4], fsType: source[0], options: strings.Split(source[len(source)-1], ",")})
	}
	return mounts
}
