package profileview

import (
	"bytes"
	"net/http"
	"strings"
)

// amendments replace parts of pprof's pages, in the order in which they occur. A test checks that each still does.
var amendments = []struct{ old, new string }{
	// These controls need Graphviz, the operator's files or a settings file.
	{"</head>", `<style>#graphbtn, #list, #disasm, #config, #action-source, #action-source-tab { display: none !important }</style></head>`},
	// Above the flame graph of a diff, pprof gives the sum of both profiles. The reader wants the change.
	{"percentText(shown)", `(diff && shown > 0 ? "+" : "") + percentText(shown)`},
	{"shown = pos + neg;", "shown = pos - neg;"},
	// Without samples, or with none in focus, the total is zero.
	{"(100.0 * v) / total", "(100.0 * v) / (total || 1)"},
}

// amended writes a page with the amendments. The driver writes each page at once.
type amended struct{ http.ResponseWriter }

func (w amended) Write(page []byte) (int, error) {
	if !strings.HasPrefix(w.Header().Get("Content-Type"), "text/html") {
		return w.ResponseWriter.Write(page)
	}
	var start []byte // the samples come last, and are not copied
	rest := page
	for _, a := range amendments {
		if before, after, found := bytes.Cut(rest, []byte(a.old)); found {
			start, rest = append(append(start, before...), a.new...), after
		}
	}
	for _, part := range [][]byte{start, rest} {
		if _, err := w.ResponseWriter.Write(part); err != nil {
			return 0, err
		}
	}
	return len(page), nil
}
