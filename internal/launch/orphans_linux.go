package launch

import "golang.org/x/sys/unix"

// adoptOrphans keeps the command's daemons visible. Without it they would go to init.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// reapable is any child, since adopted ones must be reaped too.
func reapable(int) int { return -1 }
