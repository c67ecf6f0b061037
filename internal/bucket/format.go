package bucket

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"regexp"
	"strconv"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// Format is the version in every object's key. A field or a Kind can be added without raising it,
// since readers pass over what they do not know. Every later release must read every earlier
// format: package history has a fixture of each.
const Format = 1

// A Kind is what an object holds. Each object stands alone, so that losing one costs only what it holds.
type Kind string

// The kinds of object.
const (
	// KindHistory is half a minute of usage, reconciles, signals, samples and findings.
	KindHistory Kind = "history"
	// KindIncident is one incident. It is written again when later evidence amends it.
	KindIncident Kind = "incident"
	// KindCapture is the summary of one capture.
	KindCapture Kind = "capture"
	// KindProfile is that capture's profile, which `go tool pprof` opens.
	KindProfile Kind = "profile"
	// KindEviction is kubelet's reason for evicting the pod whose UID is the ID.
	KindEviction Kind = "eviction"
)

// A Key names an object: PREFIX/NAMESPACE/WORKLOAD/POD/KIND-ID.profiler-v1.jsonl.gz, or .pb.gz for a profile.
type Key struct {
	// Workload is the whole directory above the pod's.
	Workload, Pod string
	Kind          Kind
	ID            string
	Format        int
}

var keyPattern = regexp.MustCompile(`^(.+/[\w.-]+)/([\w.-]+)/([a-z]+)-([\w-]+)\.profiler-v([1-9]\d{0,3})\.[a-z.]+$`)

// ParseKey reports false for an object that no profiler wrote.
func ParseKey(text string) (Key, bool) {
	m := keyPattern.FindStringSubmatch(text)
	if m == nil {
		return Key{}, false
	}
	format, _ := strconv.Atoi(m[5]) // the pattern admits only digits
	k := Key{Workload: m[1], Pod: m[2], Kind: Kind(m[3]), ID: m[4], Format: format}
	return k, format > Format || k.String() == text
}

func (k Key) String() string {
	extension := "jsonl.gz"
	if k.Kind == KindProfile {
		extension = "pb.gz"
	}
	return path.Join(k.Workload, k.Pod, fmt.Sprintf("%s-%s.profiler-v%d.%s", k.Kind, k.ID, k.Format, extension))
}

// A Header is the first line of every object but a profile.
type Header struct {
	// From and To bound the usage in an object of history. The sidecar's next one starts at To.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Last is set on the history that a sidecar wrote as it shut down.
	Last bool `json:"last,omitempty"`
	// Status is that of the sidecar that wrote the object, at that moment.
	Status model.Status `json:"status"`
}

// A Record is any further line. Its values have the JSON form that the API gives them.
type Record struct {
	Usage      *model.Usage             `json:"usage,omitempty"`
	Processes  *model.ProcessTable      `json:"processes,omitempty"`
	Reconciles []attribute.Reconcile    `json:"reconciles,omitempty"`
	Withdrawn  []string                 `json:"withdrawn,omitempty"`
	Names      []attribute.Object       `json:"names,omitempty"`
	Signals    []model.Signal           `json:"signals,omitempty"`
	Metrics    *collect.OperatorMetrics `json:"operator_metrics,omitempty"`
	Caches     *model.CacheSample       `json:"caches,omitempty"`
	Queues     *model.QueueSample       `json:"queues,omitempty"`
	LoopCauses []model.LoopCause        `json:"loop_causes,omitempty"`
	Findings   []model.Finding          `json:"findings,omitempty"`
	Captures   []model.Capture          `json:"captures,omitempty"`
	Incidents  []model.Incident         `json:"incidents,omitempty"`
	Eviction   *model.Eviction          `json:"eviction,omitempty"`
}

// Batch returns the record as the sidecar's parts first saw it.
func (r *Record) Batch() model.Batch {
	return model.Batch{
		Usage: r.Usage, Processes: r.Processes, Reconciles: r.Reconciles, Withdrawn: r.Withdrawn, Names: r.Names,
		Signals: r.Signals, Metrics: r.Metrics, Caches: r.Caches, Queues: r.Queues, LoopCauses: r.LoopCauses,
		Findings: r.Findings, Captures: r.Captures, Incidents: r.Incidents,
	}
}

// maxUnpacked is far more than a sidecar has the memory to write.
const maxUnpacked = 64 << 20

// Decode reads an object's header, and returns its records for the caller to read on. They end with the first error.
func Decode(r io.Reader) (Header, iter.Seq2[Record, error], error) {
	var header Header
	unpacked, err := gzip.NewReader(bufio.NewReader(r))
	if err != nil {
		return header, nil, err
	}
	limited := &io.LimitedReader{R: unpacked, N: maxUnpacked}
	lines := json.NewDecoder(limited)
	if err := lines.Decode(&header); err != nil {
		return header, nil, err
	}
	if header.Status.Started.IsZero() {
		return header, nil, errors.New("its first line has no status")
	}
	return header, func(yield func(Record, error) bool) {
		for {
			var record Record
			err := lines.Decode(&record)
			if limited.N == 0 {
				err = fmt.Errorf("it unpacks to more than %d MiB", maxUnpacked>>20)
			}
			if errors.Is(err, io.EOF) || !yield(record, err) || err != nil {
				return
			}
		}
	}, nil
}
