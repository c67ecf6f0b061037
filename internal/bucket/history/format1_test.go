package history

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/bucket/buckettest"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// format1.zip holds what real sidecars uploaded: beside the demo, and in a Deployment whose pods were
// evicted. Neither it nor the values here may change, since every later release must read it.
func format1(t *testing.T) *buckettest.Store {
	t.Helper()
	archive, objects := must(zip.OpenReader("testdata/format1.zip")), &buckettest.Store{}
	defer archive.Close()
	for _, file := range archive.File {
		if err := objects.Put(t.Context(), file.Name, must(fs.ReadFile(archive, file.Name))); err != nil {
			t.Fatal(err)
		}
	}
	return objects
}

func TestFormat1LosesNoField(t *testing.T) {
	objects := format1(t)
	for _, key := range objects.Keys() {
		var data bytes.Buffer
		if err := objects.Get(t.Context(), key, &data); err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(key, ".pb.gz") {
			continue
		}
		lines := json.NewDecoder(must(gzip.NewReader(&data)))
		lines.DisallowUnknownFields()
		err := lines.Decode(&bucket.Header{})
		for err == nil && lines.More() {
			err = lines.Decode(&bucket.Record{})
		}
		if err != nil {
			t.Errorf("%s: %v", key, err)
		}
	}
}

func TestFormat1Demo(t *testing.T) {
	r, notes := merge(t, format1(t), "fixture")
	captures := must(r.Captures(t.Context(), all)).Items
	expect(t, summary(t, r), "89 s, 48 reconciles: laptop 87")
	expect(t, fmt.Sprintf("%d captures, %d findings, %d scrapes, %d caches, %d queues, %d bytes in a profile%s.",
		len(captures), len(must(r.Findings(t.Context(), all, true)).Items), len(must(r.OperatorMetrics(t.Context(), model.Range{}, 1000))),
		len(must(r.Caches(t.Context(), time.Time{})).Caches), len(must(r.Queues(t.Context(), time.Time{})).Queues),
		len(must(r.Profile(t.Context(), captures[0].ID))), notes), "10 captures, 3 findings, 6 scrapes, 5 caches, 4 queues, 2922 bytes in a profile.")
}

func TestFormat1Evictions(t *testing.T) {
	r, _ := merge(t, format1(t), "profiler")
	expect(t, summary(t, r), "177 s, 0 reconciles: operator-7b7b5b6ff9-5dzf5 40 operator-7b7b5b6ff9-5p8cc 97 operator-7b7b5b6ff9-zxrnm 44")
	var got string
	for _, in := range must(r.Incidents(t.Context(), all)).Items {
		if e := in.Eviction; e != nil {
			got += fmt.Sprintf("%s %s %d MiB, grew to %d MiB; ", in.Pod, e.Volume, e.LimitBytes>>20, in.Growth[0].ToBytes>>20)
		}
	}
	expect(t, got, "operator-7b7b5b6ff9-zxrnm tmp 4 MiB, grew to 82 MiB; "+
		"operator-7b7b5b6ff9-5p8cc tmp 4 MiB, grew to 82 MiB; operator-7b7b5b6ff9-5dzf5 tmp 4 MiB, grew to 82 MiB; ")
}
