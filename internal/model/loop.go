package model

import (
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// What wakes an object that loops.
const (
	LoopOwnWrite = "own-write" // the operator's own write
	LoopFight    = "fight"     // another manager changes back what the operator writes
	LoopRequeue  = "requeue"   // nothing changes
)

// A LoopCause is what a watch on a looping object's metadata showed in the Seconds before Time.
type LoopCause struct {
	Time    time.Time        `json:"time"`
	Seconds float64          `json:"interval_seconds"`
	Object  attribute.Object `json:"object"`
	Cause   string           `json:"cause"`
	// Changed is the object that was written, which the looping one may own.
	Changed attribute.Object `json:"changed,omitzero"`
	Writes  int              `json:"writes"`
	// Manager wrote the Fields, which are paths and never values.
	Manager string   `json:"manager,omitempty"`
	Fields  []string `json:"fields,omitempty"`
}
