package model

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// The severities, from least to most.
const (
	SeverityInfo     = "info"
	SeverityWarning  = "warning"
	SeverityCritical = "critical"
)

// A Finding is a diagnosis: the culprit, the evidence and the remedy.
type Finding struct {
	// ID stays the same from Raised to Cleared.
	ID       string `json:"id" anon:"id"`
	Code     string `json:"code" anon:"keep"`
	Severity string `json:"severity" anon:"keep"`
	// Suspected is set where the evidence that would prove it is not visible.
	Suspected bool     `json:"suspected"`
	Culprit   string   `json:"culprit" anon:"text"`
	Summary   string   `json:"summary" anon:"text"`
	Evidence  []string `json:"evidence" anon:"text"`
	Remedy    string   `json:"remedy" anon:"text"`
	// FirstStep is the sentence of the Remedy to begin with.
	FirstStep string `json:"first_step" anon:"text"`
	// Object and Controller are the culprit's, as far as it has them.
	Object     attribute.Object `json:"object,omitzero"`
	Controller string           `json:"controller,omitempty" anon:"term"`
	// SymptomOf is the ID of the finding that explains this one, and leads.
	SymptomOf string `json:"symptom_of,omitempty" anon:"id"`
	// Unseen says what the profiler could not see, and what would show it.
	Unseen  string    `json:"unseen,omitempty" anon:"text"`
	Links   []Link    `json:"links"`
	Raised  time.Time `json:"raised"`
	Cleared time.Time `json:"cleared,omitzero"`
	// AsOf is the moment that its figures describe.
	AsOf time.Time `json:"as_of,omitzero"`
	// New is set on the record that raises a finding, or proves a suspected one: the one to announce.
	New bool `json:"-"`
}

// ForMaintainer parts a Remedy: before it is what whoever runs the operator can do, and after it what needs a change to its code.
const ForMaintainer = "For its maintainer:"

// SeverityRank orders the severities from 1 upwards. It is 0 for any other word.
func SeverityRank(severity string) int {
	return slices.Index([]string{SeverityInfo, SeverityWarning, SeverityCritical}, severity) + 1
}

// FindingSettings are what the config file says of the findings of one code.
type FindingSettings struct {
	Off bool `json:"off,omitempty"`
	// Thresholds are those that it changes, in bytes, seconds, percent or plain numbers.
	Thresholds map[string]float64 `json:"thresholds,omitempty" anon:"keep"`
	Silences   []Silence          `json:"silences,omitempty"`
}

// A Silence picks the culprits for which a finding is not raised. An empty field matches all.
type Silence struct {
	Group      string `json:"group" anon:"keep"`
	Kind       string `json:"kind" anon:"term"`
	Namespace  string `json:"namespace" anon:"name"`
	Name       string `json:"name" anon:"name"`
	Controller string `json:"controller" anon:"term"`
}

// A Link points into the recording.
type Link struct {
	Title string `json:"title" anon:"text"`
	// Path is a route below /api/v1/, with its query: "captures/ID", "reconciles?kind=K&name=N".
	Path string `json:"path" anon:"link"`
}
