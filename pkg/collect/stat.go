package collect

import (
	"bytes"
	"errors"
	"time"
)

// tick is USER_HZ, which is 100 on every architecture that Go supports.
const tick = 10 * time.Millisecond

// A stat is the fields of /proc/PID/stat that matter here; see proc_pid_stat(5).
type stat struct {
	comm           []byte
	state          byte
	ppid, threads  int
	forked, thread bool
	own, children  time.Duration
	start          uint64
	rssPages       int64
	stack          uint64
}

// noProcess is true of a thread's ID, and of a task that the kernel has released.
func (s stat) noProcess() bool { return s.thread || s.threads == 0 }

var errBadStat = errors.New("malformed stat file")

func parseStat(line []byte) (stat, error) {
	// The name can hold anything, parentheses too, so the fields start after the last one.
	from, to := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if from < 0 || to < from || len(line) < to+3 {
		return stat{}, errBadStat
	}
	const forkNoExec = 0x40 // PF_FORKNOEXEC
	s := stat{comm: line[from+1 : to], state: line[to+2]}
	rest := line[to+2:]
	for field := 3; len(rest) > 0; field++ {
		var text []byte
		text, rest, _ = bytes.Cut(rest, []byte(" "))
		switch field {
		case 4:
			s.ppid = int(number(text))
		case 9:
			s.forked = number(text)&forkNoExec != 0
		case 14, 15:
			s.own += ticks(text)
		case 16, 17:
			s.children += ticks(text)
		case 20:
			s.threads = int(number(text))
		case 22:
			s.start = uint64(number(text))
		case 24:
			s.rssPages = min(number(text), 1<<40)
		case 28:
			s.stack = uint64(number(text))
		case 38: // the signal sent at exit
			s.thread = string(text) == "-1"
			return s, nil
		}
	}
	return stat{}, errBadStat
}

// ticks stops at a century, so that sums cannot overflow.
func ticks(text []byte) time.Duration {
	const century = int64(100 * 365 * 24 * time.Hour / tick)
	return time.Duration(min(number(text), century)) * tick
}
