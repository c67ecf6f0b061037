package sidecar

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/bucket/upload"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

// addUploader adds the bucket as the last sink, if one was given. In a pod, a wrong setting only fails its check.
func (s *Sidecar) addUploader(maxAge time.Duration) error {
	if s.opts.UploadURL == "" {
		return nil
	}
	url, objects, err := connectBucket(s.opts.UploadURL)
	if e, ok := errors.AsType[*bucket.Error](err); ok && s.inPod() {
		s.bus.emit(model.Missing(model.AbilityUpload, e.Why, e.Remedy))
		return nil
	} else if err != nil {
		return err
	}
	o := upload.Options{Store: objects, URL: url, MaxAge: cmp.Or(maxAge, store.DefaultMaxAge), Emit: s.bus.emit, Status: s.status.current}
	if s.inPod() {
		o.Source, o.Evictions = upload.PodSource(s.opts.Pod.Namespace, s.opts.Pod.Name), s.cluster.Evictions
	} else {
		host, _ := os.Hostname() // the key then says "unknown"
		o.Source = upload.LocalSource(s.opts.Program, host)
	}
	s.sinks = append(s.sinks, upload.New(o))
	return nil
}

// connectBucket reads the URL here, since a flag's error would quote it, with any password.
func connectBucket(text string) (bucket.URL, bucket.Store, error) {
	url, err := bucket.ParseURL(text)
	if err != nil {
		return url, nil, &bucket.Error{Why: "--upload-url is malformed", Remedy: err.Error()}
	}
	objects, err := bucket.Connect(url.Bucket)
	return url, objects, err
}
