package incident

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A Recording holds incidents, and the process tables around them.
type Recording interface {
	Incidents(context.Context, model.Query) (model.Page[model.Incident], error)
	Incident(ctx context.Context, id string) (model.Incident, error)
	Processes(ctx context.Context, at time.Time) (model.ProcessTable, error)
}

// Get returns a recorded incident, whole. One from a release that named no victim is given its post-mortem now.
func Get(ctx context.Context, rec Recording, id string) (model.Incident, error) {
	i, err := rec.Incident(ctx, id)
	if err != nil || i.Growth != nil {
		return i, err
	}
	var after model.ProcessTable
	if i.Reason == model.ReasonChildOOMKilled {
		if after, err = rec.Processes(ctx, i.Time.Add(exitTime)); err != nil {
			return i, fmt.Errorf("reading the processes after incident %q: %w", id, err)
		}
	}
	for n, line := range i.Evidence {
		if match := formerKillCount.FindStringSubmatch(line); match != nil {
			count, _ := strconv.Atoi(match[1]) // a few digits
			i.Evidence[n] = killedProcesses(count) + line[len(match[0]):]
		}
	}
	addPostMortem(&i, after)
	return i, nil
}

// formerKillCount is how those releases worded killedProcesses.
var formerKillCount = regexp.MustCompile(`^The cgroup's OOM kill counter rose by (\d{1,9})`)

// List returns a page of incidents as Get gives them, without the minutes before them.
func List(ctx context.Context, rec Recording, q model.Query) (model.Page[model.Incident], error) {
	page, err := rec.Incidents(ctx, q)
	for n := 0; n < len(page.Items) && err == nil; n++ {
		if i := &page.Items[n]; i.Growth == nil {
			*i, err = Get(ctx, rec, i.ID)
			i.Usage, i.Processes, i.Reconciles = nil, nil, nil
		}
	}
	return page, err
}
