package incident

import (
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// maxMessageLines keeps the message well within the 4 KiB that kubelet reads.
const maxMessageLines = 4

// A message is the termination message: the last incidents, newest first.
type message []messageLine

type messageLine struct {
	id, summary string
	at          time.Time
}

func (m *message) add(incident model.Incident) {
	lines := slices.DeleteFunc(*m, func(line messageLine) bool { return line.id == incident.ID })
	lines = slices.Insert(lines, 0, messageLine{incident.ID, incident.Summary, incident.Time})
	slices.SortStableFunc(lines, func(a, b messageLine) int { return b.at.Compare(a.at) })
	*m = lines[:min(len(lines), maxMessageLines)]
}

func (m message) String() string {
	var lines []string
	for i, line := range m {
		if i > 0 {
			line.summary = "Before, at " + line.at.UTC().Format(time.RFC3339) + ": " + line.summary
		}
		lines = append(lines, line.summary)
	}
	return strings.Join(lines, "\n")
}
