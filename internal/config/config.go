// Package config reads the config file, in which everything is optional.
package config

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// Config is the config file. A zero value stands for the default of the package that uses it.
// docs/configuration.md is generated from the comments on its fields.
type Config struct {
	// Rules lists up to 100 rules that read another operator's log lines and child processes.
	Rules     []attribute.Rule
	Capture   Capture
	Retention Retention
	Metrics   Metrics
	// Findings sets thresholds and silences, by [finding code](findings.md).
	Findings map[string]model.FindingSettings
}

// Capture adjusts when profiles are taken.
type Capture struct {
	// Rules sets `enabled`, `threshold`, `hold`, `cooldown` and `budget`, by [capture rule](captures.md).
	Rules map[string]CaptureRule
	// CPUDuration sets how long a CPU profile samples.
	CPUDuration time.Duration
}

// CaptureRules gives each capture rule's name, and the units that its threshold may have.
var CaptureRules = map[string][]Unit{
	"cpu":           {Percent, Number}, // of the quota, or cores ("1.5", "500m")
	"memory":        {Percent, Bytes},  // of the limit, else of the node
	"memory-growth": {Bytes},           // per second
	"memory-step":   {Bytes},           // the rise since the operator's memory last settled
	"oom-race":      {Percent, Bytes},  // the first step of the race with the OOM killer
	"time-to-limit": {Seconds},
	"goroutines":    {Number},
	"sockets":       {Number},
	"leak":          {Number},  // goroutines or sockets gained per minute
	"throttled":     {Seconds}, // a logged client-side wait
	"children":      {Number},
	"stuck":         {Seconds}, // the age of the oldest reconcile or queue item
	"slow-start":    {Seconds}, // idle and not yet serving
}

// A CaptureRule adjusts one rule. What is nil keeps its default.
type CaptureRule struct {
	Enabled   *bool
	Threshold *Quantity
	Hold      *time.Duration
	Cooldown  *time.Duration
	// Budget is how many times it may fire in an hour.
	Budget *int
}

// A Unit is what a Quantity counts.
type Unit int

// The units.
const (
	Number  Unit = iota
	Percent      // Value 80 for "80%"
	Bytes
	Seconds
)

// A Quantity is a threshold as written: "80%", "512Mi", "1.5", "30s".
type Quantity struct {
	Value float64
	Unit  Unit
}

// Retention bounds the recording.
type Retention struct {
	// MaxAge sets how long records are kept. The default is 48h.
	MaxAge time.Duration
	// MaxSize limits the bytes in the data directory. The default is 200Mi. With `--max-size`, the smaller applies.
	MaxSize int64
}

// Metrics adjusts /metrics.
type Metrics struct {
	// TopObjects sets how many objects get series of their own on `/metrics`, up to 500. The default is none.
	// They are ranked by CPU, then by worker time, then by reconciles.
	TopObjects int
}
