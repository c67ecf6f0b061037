package family

import (
	"encoding/json"
	"os"
	"path"
	"runtime/debug"
	"strings"
	"testing"
)

// A sheet is a family's test data: the flags that the program has, of those that advice could name, and evidence of it.
type sheet struct {
	Flags []string
	Cases []sheetCase
}

type sheetCase struct {
	Evidence
	// Package is the main one. Module and Dependencies are "path@version", which " => " and another can follow.
	Package, Module string
	Dependencies    []string
	Want            string
}

func readSheet(t *testing.T, name string) (s sheet) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil || len(s.Cases) == 0 {
		t.Fatalf("the family %s needs test data: %v", name, err)
	}
	return s
}

func (c sheetCase) detect() Identity {
	if c.Module != "" {
		c.Build = &debug.BuildInfo{Path: c.Package, Main: *module(c.Module)}
		for _, d := range c.Dependencies {
			c.Build.Deps = append(c.Build.Deps, module(d))
		}
	}
	return Detect(c.Evidence)
}

func module(text string) *debug.Module {
	text, replacement, replaced := strings.Cut(text, " => ")
	m := new(debug.Module)
	m.Path, m.Version, _ = strings.Cut(text, "@")
	if replaced {
		m.Replace = module(replacement)
	}
	return m
}

func withUnknown() []*Family { return append(All(), Identity{}.Facts()) }

func TestDetect(t *testing.T) {
	for _, f := range withUnknown() {
		for i, c := range readSheet(t, f.Name).Cases {
			if id := c.detect(); id.Family != f.Name || id.Describe() != c.Want {
				t.Errorf("%s, case %d: got %q, want %q", f.Name, i, id.Describe(), c.Want)
			}
		}
		for _, pattern := range f.Signs.Images {
			if _, err := path.Match(pattern, ""); err != nil {
				t.Errorf("%s: %q: %v", f.Name, pattern, err)
			}
		}
	}
}

func TestImageUser(t *testing.T) {
	for image, want := range map[string]*User{
		"fluxcd/source-controller:v1.6.0":          {65534, 65534},
		"jetstack/cert-manager-controller:v1.19.2": {1000, 0},
		"jetstack/cert-manager-controller:v1.20.0": {65532, 65532},
		"upbound/provider-aws-s3:v2.1.0":           nil,
		"jetstack/cert-manager-controller:canary":  nil,
		"example.com/widget:v1.0.0":                nil,
	} {
		if got, known := Detect(Evidence{Image: image}).ImageUser(); known != (want != nil) || known && got != *want {
			t.Errorf("%s: got %v, %t; want %v", image, got, known, want)
		}
	}
}

func TestIdentityKeepsNoValue(t *testing.T) {
	id := Detect(Evidence{
		Image: "example.com/hunter2:hunter2",
		Argv:  []string{"/hunter2", "--hunter2", "--zap-log-level=hunter2", "--pprof-bind-address", "hunter2", "--token=hunter2"},
	})
	if data, _ := json.Marshal(id); strings.Contains(string(data), "hunter2") || len(id.Flags) != 2 {
		t.Errorf("got %s, want the names of two flags", data)
	}
}
