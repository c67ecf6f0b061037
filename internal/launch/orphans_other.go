//go:build unix && !linux

package launch

func adoptOrphans() {}

func reapable(command int) int { return command }
