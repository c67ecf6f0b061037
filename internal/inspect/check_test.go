package inspect

import (
	"strings"
	"testing"
)

func TestRefusalGivesTheWaysIn(t *testing.T) {
	t.Parallel()
	other := access{uid: 65532, gid: 7, otherUser: true}
	otherUnderYama := other
	otherUnderYama.scope = 1
	for name, c := range map[string]struct {
		access access
		inPod  bool
		why    string
		has    []string
		lacks  string
	}{
		"Yama":          {access{scope: 1}, true, "ptrace_scope is 1", []string{"inject --launcher", "inject --ptrace"}, "--run-as"},
		"Yama, admins":  {access{scope: 2}, true, "ptrace_scope is 2", []string{"inject --ptrace"}, "--launcher"},
		"Yama, nobody":  {access{scope: 3}, true, "ptrace_scope is 3", []string{"pprof"}, "inject"},
		"another user":  {other, true, "65532:7", []string{"--run-as 65532:7"}, "--launcher"},
		"both":          {otherUnderYama, true, "65532:7", []string{"--launcher --run-as 65532:7"}, "profiler run"},
		"not dumpable":  {access{}, true, "not dumpable", []string{"--ptrace"}, "--launcher"},
		"Yama, locally": {access{scope: 1}, false, "ptrace_scope is 1", []string{"profiler run"}, "inject"},
	} {
		why, remedy := c.access.explain(c.inPod)
		if !strings.Contains(why, c.why) || strings.Contains(remedy, c.lacks) {
			t.Errorf("%s: %q, with the remedy %q", name, why, remedy)
		}
		for _, part := range c.has {
			if !strings.Contains(remedy, part) {
				t.Errorf("%s: the remedy %q lacks %q", name, remedy, part)
			}
		}
	}
}
