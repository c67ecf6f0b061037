package sidecar

import (
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// failures turns what the log says went wrong into signals. The first of a sort
// goes out with the next flush, and its repeats are counted into one signal at intervals.
type failures struct {
	// tallies is keyed by the signal without its time and count.
	tallies map[model.Signal]*tally
	sorts   map[model.SignalType]int
	// panicked is when a Go panic began whose function is still to come.
	panicked time.Time
}

type tally struct {
	count      int
	last, sent time.Time
}

const (
	failureInterval = 15 * time.Second
	// fatalInterval is shorter than kubelet's first back-off, so that no exit waits for its cause.
	fatalInterval = 5 * time.Second
	// maxSorts bounds the different signals of one type in one interval.
	maxSorts = 32
)

// add reports whether there was room for all that the line says.
func (f *failures) add(h heard) bool {
	kept := true
	note := func(s model.Signal) { kept = f.count(s, h.at) && kept }
	if h.ErrorClass != "" {
		note(model.Signal{Type: model.SignalError, ErrorClass: h.ErrorClass, Controller: h.Controller, Kind: h.Kind})
	}
	if h.Abandoned {
		note(model.Signal{Type: model.SignalAbandoned, ErrorClass: h.ErrorClass, Controller: h.Controller, Object: h.Object})
	}
	if r := h.Refusal; r.Verb != "" {
		s := model.Signal{Type: model.SignalForbidden, Verb: r.Verb, Group: r.Group, Resource: r.Resource, Namespace: r.Namespace, Object: r.Account}
		if h.Event == attribute.EventNone {
			s.Kind = h.Kind
		}
		note(s)
	}
	if h.Webhook {
		note(model.Signal{Type: model.SignalWebhookServing})
	}
	if h.Cause == attribute.CausePanic {
		f.panicked = h.at
	}
	if h.Cause != "" {
		note(model.Signal{Type: model.SignalFatal, Cause: string(h.Cause), Detail: h.Detail})
	} else if h.Frame != "" && h.at.Sub(f.panicked).Abs() < time.Second && !passesPanicsOn(h.Frame) {
		f.panicked = time.Time{}
		note(model.Signal{Type: model.SignalFatal, Cause: string(attribute.CausePanic), Detail: h.Frame})
	}
	return kept
}

// passesPanicsOn reports whether a function is of the libraries that stand between a fault and the top of its stack.
func passesPanicsOn(function string) bool {
	return slices.ContainsFunc([]string{
		"runtime.", "runtime/", "internal/", "sync.", "reflect.", "log.", "go.uber.org/zap",
		"k8s.io/apimachinery/", "k8s.io/klog", "sigs.k8s.io/controller-runtime/",
	}, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}

func (f *failures) count(s model.Signal, at time.Time) bool {
	t := f.tallies[s]
	if t == nil {
		if f.sorts[s.Type] == maxSorts {
			return false
		}
		if f.tallies == nil {
			f.tallies, f.sorts = map[model.Signal]*tally{}, map[model.SignalType]int{}
		}
		t = &tally{}
		f.tallies[s] = t
		f.sorts[s.Type]++
	}
	t.count, t.last = t.count+1, at
	return true
}

// due returns the signals whose turn has come, oldest first. Each has the time of its last line.
func (f *failures) due(now time.Time) (signals []model.Signal) {
	for s, t := range f.tallies {
		interval := failureInterval
		if s.Type == model.SignalFatal {
			interval = fatalInterval
		}
		switch {
		case now.Sub(t.sent).Abs() < interval:
		case t.count == 0:
			delete(f.tallies, s)
			f.sorts[s.Type]--
		default:
			s.Time, s.Count = t.last, t.count
			signals = append(signals, s)
			t.count, t.sent = 0, now
		}
	}
	slices.SortFunc(signals, func(a, b model.Signal) int { return a.Time.Compare(b.Time) })
	return signals
}
