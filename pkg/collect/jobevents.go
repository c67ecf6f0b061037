package collect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/internal/errorclass"
)

const (
	// maxEventsPerRead bounds one call's work. The next call goes on from there.
	maxEventsPerRead = 2000
	// maxEventBytes is the size above which an event is skipped. Only results are that large.
	maxEventBytes = 1 << 20
)

// JobEvents is what ansible-runner's event files say of one run.
type JobEvents struct {
	// Last is the counter to pass to the next read.
	Last  int
	Tasks []JobTask
	// Failures holds the time of each failure that the playbook did not ignore.
	Failures []time.Time
	// FailureClasses holds the class of a failure's error, such as "forbidden" or "exit-1", by its index in Failures, where one is known.
	FailureClasses map[int]string
	// Finished is the time of the closing statistics, which give Changed and Failed.
	Finished        time.Time
	Changed, Failed int
}

// A JobTask is the start of one task.
type JobTask struct {
	Start time.Time
	// Name has no role prefix. Path is the file and line that define the task.
	Name, Role, Module, Path string
}

// jobEvent is the allowlist: arguments and output are never decoded, and a result only for the class of its error.
type jobEvent struct {
	Event   string `json:"event"`
	Created string `json:"created"`
	Data    struct {
		Task         string          `json:"task"`
		Role         string          `json:"role"`
		Action       string          `json:"task_action"`
		Path         string          `json:"task_path"`
		IgnoreErrors bool            `json:"ignore_errors"`
		Changed      map[string]int  `json:"changed"`
		Failures     map[string]int  `json:"failures"`
		Unreachable  map[string]int  `json:"dark"`
		Result       json.RawMessage `json:"res"`
	} `json:"event_data"`
}

// ReadJobEvents reads the events whose counter is above after, from a run's
// directory …/artifacts/<job>. It leaves a file that is still being written for the next call.
func ReadJobEvents(dir string, after int) (JobEvents, error) {
	events := JobEvents{Last: after}
	dir = filepath.Join(dir, "job_events")
	files, err := eventFiles(dir, after, math.MaxInt)
	if n := len(files); n > 0 && files[n-1].counter != after+n {
		// A listing can miss a file that appears during it, and yet show a later one.
		files, err = eventFiles(dir, after, files[n-1].counter)
	}
	if err != nil {
		return events, fmt.Errorf("listing job events: %w", err)
	}
	for i, file := range files {
		var event jobEvent
		err := readJSONFile(filepath.Join(dir, file.name), maxEventBytes, &event)
		// The runner writes one file at a time, so only the newest can be unfinished.
		if err != nil && i == len(files)-1 && !errors.Is(err, errUnfitFile) {
			break
		}
		if err == nil {
			events.add(event)
		}
		events.Last = file.counter
	}
	return events, nil
}

func (e *JobEvents) add(event jobEvent) {
	data := event.Data
	switch event.Event {
	case "playbook_on_task_start", "playbook_on_handler_task_start":
		if start, ok := eventTime(event.Created); ok {
			e.Tasks = append(e.Tasks, JobTask{start, label(data.Task), label(data.Role), label(data.Action), label(data.Path)})
		}
	case "runner_on_failed", "runner_on_unreachable":
		if at, ok := eventTime(event.Created); ok && !data.IgnoreErrors {
			e.addFailure(at, errorclass.OfAnsible(bytes.NewReader(data.Result)))
		}
	case "playbook_on_stats":
		e.Finished, _ = eventTime(event.Created) // without one, the log gives the result
		e.Changed, e.Failed = overHosts(data.Changed), overHosts(data.Failures)+overHosts(data.Unreachable)
	}
}

func (e *JobEvents) addFailure(at time.Time, class string) {
	if class != errorclass.Other {
		if e.FailureClasses == nil {
			e.FailureClasses = map[int]string{}
		}
		e.FailureClasses[len(e.Failures)] = class
	}
	e.Failures = append(e.Failures, at)
}

// eventTime reads a stamp in UTC, which older runners write without a zone.
func eventTime(created string) (time.Time, bool) {
	t, err := time.Parse(time.RFC3339Nano, created)
	if err != nil {
		t, err = time.Parse(time.RFC3339Nano, created+"Z")
	}
	return t.UTC(), err == nil
}

func overHosts(counts map[string]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

type eventFile struct {
	counter int
	name    string
}

// eventFiles lists the first files named <counter>-<uuid>.json with a counter in (after, upTo], in order.
func eventFiles(dir string, after, upTo int) ([]eventFile, error) {
	f, err := openWithoutBlocking(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()

	var files []eventFile
	for {
		names, err := f.Readdirnames(maxEventsPerRead)
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		for _, name := range names {
			prefix, _, _ := strings.Cut(name, "-")
			// A partial file has only a UUID, whose first part can be all digits.
			whole := strings.HasSuffix(name, ".json") && !strings.HasSuffix(name, "-partial.json")
			if counter, err := strconv.Atoi(prefix); err == nil && whole && after < counter && counter <= upTo {
				files = append(files, eventFile{counter, name})
			}
		}
		slices.SortFunc(files, func(a, b eventFile) int { return cmp.Compare(a.counter, b.counter) })
		files = files[:min(len(files), maxEventsPerRead)]
	}
}

// A RunnerObject is what ansible-operator passes to a playbook about its object, beyond the name.
type RunnerObject struct {
	UID     string
	Created time.Time
}

// ReadRunnerObject reads the object of a run from ansible-runner's private data directory.
func ReadRunnerObject(dir string) (RunnerObject, error) {
	// The whole object is under _<group>_<kind>, beside the keys of its spec.
	var vars map[string]struct {
		Kind     string `json:"kind"`
		Metadata struct {
			UID     string `json:"uid"`
			Created string `json:"creationTimestamp"`
		} `json:"metadata"`
	}
	file := filepath.Join(dir, "env", "extravars")
	if err := readJSONFile(file, maxObjectBytes, &vars); err != nil {
		return RunnerObject{}, err
	}
	for key, v := range vars {
		if strings.HasPrefix(key, "_") && strings.HasSuffix(key, "_"+strings.ToLower(v.Kind)) && v.Metadata.UID != "" {
			created, _ := time.Parse(time.RFC3339, v.Metadata.Created)
			return RunnerObject{label(v.Metadata.UID), created}, nil
		}
	}
	return RunnerObject{}, fmt.Errorf("%s holds no object: %w", file, os.ErrNotExist)
}
