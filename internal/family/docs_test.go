package family

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the table in docs/operators.md")

func TestDocsListEveryFamily(t *testing.T) {
	const page, header = "../../docs/operators.md", "| Family | Metrics | pprof | Workers | Logs each reconcile | UID:GID |\n| --- | --- | --- | --- | --- | --- |\n"
	var rows strings.Builder
	for _, f := range families {
		id := Identity{Family: f.Name, MatchedBy: ByModule, Version: "v99.0.0"}
		user := ""
		if u, ok := id.ImageUser(); ok {
			user = fmt.Sprintf("%d:%d", u.UID, u.GID)
		}
		fmt.Fprintf(&rows, "| `%s` | %s | %s | %s | %s | %s |\n", f.Name,
			endpointCell(id, f.Metrics, ServeMetrics), endpointCell(id, f.Pprof, ServePprof), settingCell(id, Workers), settingCell(id, LogLevel), user)
	}
	data, err := os.ReadFile(page)
	before, rest, found := strings.Cut(string(data), header)
	_, after, _ := strings.Cut(rest, "\n\n")
	if err != nil || !found {
		t.Fatalf("%s has no table of families: %v", page, err)
	}
	want := before + header + rows.String() + "\n" + after
	if *update {
		err = os.WriteFile(page, []byte(want), 0o644)
	} else if string(data) != want {
		err = fmt.Errorf("%s is out of date: run go test ./internal/family -update", page)
	}
	if err != nil {
		t.Fatal(err)
	}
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
