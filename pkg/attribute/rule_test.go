package attribute

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

var backupRule = Rule{
	Group: "example.com", Kind: "Backup",
	Start: `^backup (?P<namespace>\w+)/(?P<name>\w+)|"snapshot begun"`,
	End:   `^backup (?P<namespace>\w+)/(?P<name>\w+) ended`,
	Error: `^backup (?P<namespace>\w+)/(?P<name>\w+) ended badly`,
	Argv:  `^restic (?P<task>backup|prune)\b`,
	Cwd:   `^/jobs/(?P<namespace>\w+)$`,
	Env:   `^BACKUP=(?P<name>\w+)$`,
}

func TestRulesReadLogLines(t *testing.T) {
	p := parserWith(t, backupRule)
	nightly := Object{Group: "example.com", Kind: "Backup", Namespace: "shop", Name: "nightly"}
	for line, want := range map[string]LogEvent{
		"backup shop/nightly": {Event: EventStart, Object: nightly, endExpected: true},
		"[pod/op/manager] \x1b[32mbackup\x1b[0m shop/nightly ended\r":  {Event: EventEnd, Object: nightly},
		"backup shop/nightly ended badly: fake-password":               {Event: EventError, Object: nightly, ErrorClass: ErrorOther},
		`{"msg":"snapshot begun","namespace":"shop","name":"nightly"}`: {Event: EventStart, Object: nightly, endExpected: true},
		"restore shop/nightly": {Event: EventNone},
		"leader election lost": {Event: EventLeaderLost},
	} {
		if diff := cmp.Diff(want, p.Log(line), cmp.AllowUnexported(LogEvent{})); diff != "" {
			t.Errorf("%q:\n%s", line, diff)
		}
	}
}

func TestRulesOwnProcesses(t *testing.T) {
	p := parserWith(t, backupRule)
	for name, c := range map[string]struct {
		inv  collect.Invocation
		want Command
	}{
		"patterns add up": {
			collect.Invocation{Argv: []string{"restic", "prune"}, Cwd: "/jobs/shop", Env: []string{"KEY=fake-key", "BACKUP=nightly"}},
			Command{Tool: "restic", Phase: "prune", Object: Object{Group: "example.com", Kind: "Backup", Namespace: "shop", Name: "nightly"}},
		},
		"a kind alone is no owner": {collect.Invocation{Argv: []string{"restic", "backup"}}, Command{Tool: "restic", Phase: "backup"}},
		"no match":                 {collect.Invocation{Argv: []string{"git", "fetch"}}, Command{Tool: "git", Phase: "fetch"}},
	} {
		if diff := cmp.Diff(c.want, p.Command(c.inv), cmp.AllowUnexported(Command{})); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for want, rule := range map[string]Rule{
		`rule "mine": cwd: error parsing regexp`: {Name: "mine", Cwd: "("},
		`start: unknown group name "token"`:      {Start: "(?P<token>.*)"},
	} {
		if _, err := NewParser([]Rule{rule}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%v, want %s", err, want)
		}
	}
}

func TestARulesOwnKindIsTrusted(t *testing.T) {
	p := parserWith(t, Rule{Group: "Our Tools", Kind: "backup-job", Start: `^begin (?P<name>\S+)`})
	if got, want := p.Log("begin db").Object, (Object{Group: "Our Tools", Kind: "backup-job", Name: "db"}); got != want {
		t.Errorf("got %+v", got)
	}
}
