package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

func TestOpenChangesNothing(t *testing.T) {
	f := newFixture(t, Options{})
	f.work(0, 20, 1)
	running := files(t, f.options.Dir)
	diff(t, "beside its writer", 20, len(all(t, opened(t, f.directory.path()).Reconciles, model.Query{})))
	download := files(t, filepath.Dir(saved(t, f.r, false)))
	other := newFixture(t, Options{})
	other.work(0, 20, 1)
	check(t, other.Close())

	for name, contents := range map[string]map[string]string{
		"a download":    {FileName: download["saved #1?.db"]},
		"closed":        files(t, other.options.Dir),
		"after a crash": running,
		"with its log":  {FileName: running[FileName], FileName + "-wal": running[FileName+"-wal"]},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for name, data := range contents {
				check(t, os.WriteFile(filepath.Join(dir, name), []byte(data), 0o400))
			}
			check(t, os.Chmod(dir, 0o500))
			defer func() { check(t, os.Chmod(dir, 0o700)) }()
			r := must(Open(filepath.Join(dir, FileName)))(t)
			diff(t, "reconciles", 20, len(all(t, r.Reconciles, model.Query{})))
			diff(t, "in a copy", 20, len(all(t, opened(t, saved(t, r, true)).Reconciles, model.Query{})))
			check(t, r.Close())
			if after := files(t, dir); len(after) != len(contents) {
				t.Errorf("the directory has %d files, and had %d", len(after), len(contents))
			} else {
				for name := range after {
					diff(t, name+" is unchanged", true, after[name] == contents[name])
				}
			}
		})
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	f := newFixture(t, Options{})
	sound := must(os.ReadFile(saved(t, f.r, false)))(t)
	for name, data := range map[string]string{
		"empty": "", "text": "error: unable to upgrade connection\n", "gzip": "\x1f\x8b\x08rest", "utf-16": "\xff\xfeS\x00Q\x00",
		"short": string(sound[:len(sound)/2]), "terminal": strings.ReplaceAll(string(sound), "\n", "\r\n"),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(data), 0o600))
	}
	alter(t, filepath.Join(dir, "other"), `CREATE TABLE t (x)`)
	for name, want := range map[string]string{
		"missing": "no such file", ".": "is a directory", "empty": "the file is empty", "text": "not a SQLite file", "gzip": "unpack it",
		"utf-16": "PowerShell", "short": "damaged or cut short", "terminal": "damaged", "other": "not a recording",
	} {
		path := filepath.Join(dir, name)
		if _, err := Open(path); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want the path and %q", name, err, want)
		}
	}
}

func TestAnOlderFormatIsMigrated(t *testing.T) {
	f := newFixture(t, Options{})
	f.work(0, 3, 1)
	check(t, f.Close())
	before := files(t, f.options.Dir)
	defer func(released []string) { migrations = released }(migrations)
	migrations = append(slices.Clone(migrations), `UPDATE objects SET namespace = 'migrated'`)
	q := model.Query{Namespace: "migrated"}

	diff(t, "when read", 3, len(all(t, opened(t, filepath.Join(f.options.Dir, FileName)).Reconciles, q)))
	diff(t, "reading changes nothing", true, before[FileName] == files(t, f.options.Dir)[FileName])
	diff(t, "when written", 3, len(all(t, newFixture(t, Options{Dir: f.options.Dir}).r.Reconciles, q)))
}
