package family

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
)

func TestDocsListEveryFamily(t *testing.T) {
	table := docgen.NewTable("Family", "Metrics", "pprof", "Workers", "Logs each reconcile", "UID:GID")
	for _, f := range families {
		id := Identity{Family: f.Name, MatchedBy: ByModule, Version: "v99.0.0"}
		user := ""
		if u, ok := id.ImageUser(); ok {
			user = fmt.Sprintf("%d:%d", u.UID, u.GID)
		}
		table.Add(docgen.Code(f.Name), endpointCell(id, f.Metrics, ServeMetrics), endpointCell(id, f.Pprof, ServePprof),
			settingCell(id, Workers), settingCell(id, LogLevel), user)
	}
	docgen.Check(t, "docs/operators.md", "families", table.String())
}

func endpointCell(id Identity, e Endpoint, turnOn *Topic) string {
	var parts []string
	add := func(is bool, words string) {
		if is {
			parts = append(parts, words)
		}
	}
	add(e.Absent, "none")
	add(e.Port != 0, fmt.Sprint(":", e.Port))
	add(e.TLS, "TLS")
	add(e.Authorized, "RBAC")
	add(e.Off, "off: "+settingCell(id, turnOn))
	return strings.Join(parts, ", ")
}

func settingCell(id Identity, topic *Topic) string {
	s, stated := id.Facts().Settings[topic]
	switch a := id.Advise(topic, "N"); {
	case a.Applied:
		return "by default"
	case a.Flag != "" && s.Since != "":
		return "`" + a.Flag + "`, from " + s.Since
	case a.Flag != "":
		return "`" + a.Flag + "`"
	case s.Step != "" && a.User != "":
		return a.User
	case stated && id.Certain():
		return cmp.Or(s.Note, "no setting")
	}
	return ""
}
