package server

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"time"

	"github.com/operator-profiler/operator-profiler/web"
)

// dashboardFiles returns a handler for each file of the dashboard, by its route.
func dashboardFiles() map[string]http.Handler {
	files := map[string]http.Handler{"/": dashboardFile("index.html")}
	// Embedded files can always be read.
	_ = fs.WalkDir(web.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files["/"+name] = dashboardFile(name)
		}
		return err
	})
	return files
}

func dashboardFile(name string) handler {
	return func(w http.ResponseWriter, req *http.Request) error {
		data, err := web.Files.ReadFile(name)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", contentType(name))
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(data)))
		http.ServeContent(w, req, name, time.Time{}, bytes.NewReader(data))
		return nil
	}
}

// contentType asks the system last: Windows can call a script text/plain, which browsers refuse to run.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return mime.TypeByExtension(path.Ext(name))
}
