package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// These four define a threshold that the config file can change, with its default.

func number(code, name string, value float64) *config.Threshold {
	return config.DefineThreshold(code, name, config.Quantity{Value: value, Unit: config.Number})
}

func share(code, name string, percent float64) *config.Threshold {
	return config.DefineThreshold(code, name, config.Quantity{Value: percent, Unit: config.Percent})
}

func size(code, name string, bytes float64) *config.Threshold {
	return config.DefineThreshold(code, name, config.Quantity{Value: bytes, Unit: config.Bytes})
}

func duration(code, name string, d time.Duration) *config.Threshold {
	return config.DefineThreshold(code, name, config.Quantity{Value: d.Seconds(), Unit: config.Seconds})
}

// level is a threshold's value: a share as a fraction, and a duration in seconds.
func (w *window) level(t *config.Threshold) float64 {
	value, tuned := w.status.FindingSettings[t.Code].Thresholds[t.Name]
	if !tuned || value <= 0 {
		value = t.Default.Value
	}
	if t.Default.Unit == config.Percent {
		return value / 100
	}
	return value
}

func (w *window) span(t *config.Threshold) time.Duration { return seconds(w.level(t)) }

// exceeds is reaches, for a threshold as it stands.
func (w *window) exceeds(t *config.Threshold, value float64) bool {
	return w.reaches(t.Code, value, w.level(t))
}

// reaches compares a value with a finding's threshold, which is lower once the
// finding is open, so that a value that hovers there does not make it flap.
func (w *window) reaches(code string, value, threshold float64) bool {
	if w.isOpen(code) {
		threshold *= 0.85
	}
	return value >= threshold
}

// silenced reports whether the config file wants no such finding of a culprit.
// Where only one of its kind and its controller is known, that stands for the other.
func (w *window) silenced(code string, o attribute.Object, controller string) bool {
	settings := w.status.FindingSettings[code]
	return settings.Off || slices.ContainsFunc(settings.Silences, func(s model.Silence) bool {
		kind := s.Kind == "" || strings.EqualFold(s.Kind, o.Kind) || o.Kind == "" && controls(controller, s.Kind)
		itsController := s.Controller == "" || strings.EqualFold(s.Controller, controller) || controller == "" && controls(s.Controller, o.Kind)
		// Few logs and no metrics give the group, so beside a kind it only distinguishes two of one name.
		group := s.Group == "" || strings.EqualFold(s.Group, o.Group) || o.Group == "" && s.Kind != ""
		return kind && itsController && group && (s.Namespace == "" || s.Namespace == o.Namespace) && (s.Name == "" || s.Name == o.Name)
	})
}
