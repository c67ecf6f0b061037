// Package family is the one place for what is known of operators: how to
// recognise each, where its endpoints are, and which settings it has.
//
// A family is a file of plain data that registers itself. [Detect] turns
// evidence into an [Identity], and everything else is asked of that.
package family

import (
	"cmp"
	"slices"
)

// Unknown is the family of an operator that was not recognised.
const Unknown = "unknown"

// A Family is one program, or all those that are built on one library.
type Family struct {
	Name     string
	Scope    Scope
	Language string
	Signs    Signs
	// Library is the family whose advice on code applies too. Its flags do not.
	Library *Family

	// User is whom it runs as where its manifest does not say, or nil.
	User           *User
	FormerUser     *FormerUser
	Metrics, Pprof Endpoint
	// Proxy is a port that leads to the API server. What looks like pprof there is not the operator's.
	Proxy int
	// Probes is a port that serves health checks alone.
	Probes int
	// DatesObjects is set where a run leaves its object's age, which distinguishes a new object from an old one.
	DatesObjects bool
	MetricNames  map[string]Metric
	Settings     map[*Topic]Setting
}

// A Scope is how much a family covers. The narrowest that matches wins.
type Scope int

// The scopes. Only a Program's members are sure to have its flags.
const (
	Program Scope = iota
	Framework
	Foundation
)

// The languages that have families.
const (
	Go     = "Go"
	Java   = "Java"
	Python = "Python"
	Rust   = "Rust"
)

// Signs recognise a family. Any one suffices.
type Signs struct {
	// Modules are main modules or main packages, and Dependencies other modules, without a major version's suffix.
	Modules, Dependencies []string
	// Named must be part of the name of a program that is known by a dependency, since others import that for its types.
	Named string
	// Images are patterns for the last parts of a repository, so that mirrors match too.
	Images   []string
	Commands []string
	// Metrics, Controllers and Children are prefixes of their names.
	Metrics, Controllers, Children []string
	// Dialects are those in which pkg/attribute has read its log.
	Dialects []string
	// Only and Except distinguish programs that share a module or an image, by command or subcommand.
	Only, Except []string
}

// A User is a numeric identity. Kubelet passes on only the UID of an image's USER, so
// the GID is the one that its /etc/passwd gives that UID, or else 0.
type User struct{ UID, GID int64 }

// A FormerUser is whom the releases ran as that came before one.
type FormerUser struct {
	User
	Before string
}

// An Endpoint is where a family serves metrics or pprof. The zero value says that this is unknown.
type Endpoint struct {
	// Absent is set where it has no such server at any setting.
	Absent bool
	// Port is the default. OnMetricsPort is set for pprof that moves with the metrics.
	Port          int
	OnMetricsPort bool
	// Off is set where a setting must turn it on.
	Off bool
	// TLS and Authorized hold for the family's own manifests. Authorized asks for a token, and RBAC on the path.
	TLS, Authorized bool
}

var families []*Family

func register(f *Family) *Family {
	families = append(families, f)
	slices.SortFunc(families, func(a, b *Family) int { return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name)) })
	return f
}

// All returns the families, narrowest first and then by name.
func All() []*Family { return slices.Clone(families) }
