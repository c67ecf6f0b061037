package family

import (
	"slices"
	"strings"
)

// An Identity is what an operator was recognised as. It is part of the status, and holds no secret.
// The zero value is an unknown operator.
type Identity struct {
	Family    string `json:"family" anon:"keep"`
	Version   string `json:"version,omitempty" anon:"keep"`
	MatchedBy Sign   `json:"matched_by,omitempty" anon:"keep"`
	Language  string `json:"language,omitempty" anon:"keep"`
	// ControllerRuntime is the version of that library in the binary.
	ControllerRuntime string `json:"controller_runtime,omitempty" anon:"keep"`
	// Flags are those on its command line that advice can name: whole if advice gives the same value, else the bare name.
	Flags []string `json:"flags,omitempty" anon:"keep"`
}

// Facts returns what is known of the operator's family, which for an unknown one is nothing.
func (id Identity) Facts() *Family {
	if i := slices.IndexFunc(families, func(f *Family) bool { return f.Name == id.Family }); i >= 0 {
		return families[i]
	}
	return &Family{Name: Unknown, Scope: Foundation}
}

// Certain reports that the operator is the very program that its family describes, and so has its flags.
// Metrics, logs and children do not prove that: forks and plugins share them.
func (id Identity) Certain() bool {
	return id.Facts().Scope == Program && slices.Contains([]Sign{ByModule, ByDependency, ByImage, ByCommand}, id.MatchedBy)
}

// ImageUser returns whom the operator runs as where its manifest does not say.
func (id Identity) ImageUser() (User, bool) {
	f := id.Facts()
	switch {
	case f.User == nil || !id.Certain() || f.FormerUser != nil && id.Version == "":
		return User{}, false
	case f.FormerUser != nil && !atLeast(id.Version, f.FormerUser.Before):
		return f.FormerUser.User, true
	}
	return *f.User, true
}

// NotGo reports that the operator is known to be written in another language, and so has no pprof.
func (id Identity) NotGo() bool { return id.Language != "" && id.Language != Go }

// Describe is "trust-manager v0.25.0, by its Go module", or as much as is known.
func (id Identity) Describe() string {
	f := id.Facts()
	switch {
	case f.Name == Unknown && id.Language != "":
		return "an unknown " + id.Language + " operator"
	case f.Name == Unknown:
		return "an unknown operator"
	}
	name := strings.TrimSpace(f.Name + " " + id.Version)
	if f.Scope != Program {
		name = "an operator built on " + name
	} else if !id.Certain() {
		name = "probably " + name
	}
	return name + ", by its " + signWords[id.MatchedBy]
}

var signWords = map[Sign]string{
	ByModule: "Go module", ByDependency: "Go dependencies", ByImage: "image", ByCommand: "command",
	ByMetrics: "metrics", ByLogs: "log", ByChildren: "child processes",
}
