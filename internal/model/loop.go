package model

import (
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// What wakes an object that loops.
const (
	LoopOwnWrite   = "own-write"   // the operator's own write
	LoopFight      = "fight"       // two managers take the same fields from each other
	LoopOtherWrite = "other-write" // another manager's write, which the operator lets stand
	LoopRecreated  = "recreated"   // an object is deleted and created again
	LoopRequeue    = "requeue"     // nothing changes
)

// Why an object that loops could not be watched.
const (
	LoopNotFound  = "not-found" // no kind of the groups that may be watched has it, or several do
	LoopForbidden = "forbidden"
	LoopFailed    = "failed"
)

// CoreGroup is what --watch-loops calls the API group without a name.
const CoreGroup = "core"

// CoreResources are those of that group that may be watched. Secrets never are.
var CoreResources = []string{
	"configmaps", "endpoints", "namespaces", "nodes", "persistentvolumeclaims", "persistentvolumes",
	"pods", "replicationcontrollers", "resourcequotas", "serviceaccounts", "services",
}

// A LoopCause is what a watch on a looping object's metadata showed in the Seconds before Time.
type LoopCause struct {
	Time    time.Time `json:"time"`
	Seconds float64   `json:"interval_seconds"`
	// Finding is the ID of the one that named the Object.
	Finding string           `json:"finding" anon:"id"`
	Object  attribute.Object `json:"object"`
	Cause   string           `json:"cause" anon:"keep"`
	// Owned counts the objects that it owns and that were watched too.
	Owned int `json:"owned"`
	// Changed is the object that was written, which the looping one may own.
	Changed attribute.Object `json:"changed,omitzero"`
	// Writes counts its changes by any manager, and Generations those that raised its generation.
	Writes      int `json:"writes"`
	Generations int `json:"generations"`
	// Manager wrote the Fields, which are paths and never values. In a fight it takes them from Opponent.
	// Either is empty for writes that only remove fields, of which managedFields keep no record.
	Manager  string   `json:"manager,omitempty" anon:"term"`
	Opponent string   `json:"opponent,omitempty" anon:"term"`
	Fields   []string `json:"fields,omitempty" anon:"field"`
	// Operator is the manager that was inferred to be the operator, if any.
	Operator string `json:"operator,omitempty" anon:"term"`
}
