package sidecar

import (
	"os"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// announce writes to the log what must outlive the pod: an eviction takes the recording, and a log collector keeps this.
func (s *Sidecar) announce(b model.Batch) {
	for _, signal := range b.Signals {
		if signal.Urgent {
			s.log.Warn(signal.Summary, "rule", signal.Rule)
		}
	}
	for _, i := range b.Incidents {
		if i.Settled {
			s.log.Warn(i.Summary, "incident", i.Reason)
		}
	}
	for _, f := range b.Findings {
		if f.New {
			s.log.Warn(f.Summary, "finding", f.Code, "remedy", f.Remedy)
		}
	}
}

// writeTerminationMessage fills the file that kubelet shows in the pod's status.
func (s *Sidecar) writeTerminationMessage(message string) {
	const path, limit = "/dev/termination-log", 4096
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err == nil {
		defer file.Close()
		_, err = file.WriteString(message[:min(len(message), limit)])
	}
	if err != nil {
		s.log.Warn("the termination message was not written", "why", err)
	}
}
