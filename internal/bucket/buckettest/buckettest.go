// Package buckettest has a bucket in memory, for tests.
package buckettest

import (
	"context"
	"io"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
)

// A Store is a bucket.Store. The zero value is empty, and works.
type Store struct {
	mu      sync.Mutex
	objects map[string]object
	fault   Fault
}

type object struct {
	data     []byte
	modified time.Time
}

// A Fault is called before each request, which fails if it returns an error. The method is "Put", "Get", "List" or "Delete".
type Fault func(ctx context.Context, method, key string) error

// SetFault replaces the fault. Nil is none.
func (s *Store) SetFault(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = f
}

// request runs do under the lock, unless the fault strikes.
func (s *Store) request(ctx context.Context, method, key string, do func() error) error {
	s.mu.Lock()
	fault := s.fault
	s.mu.Unlock()
	if fault != nil {
		if err := fault(ctx, method, key); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return do()
}

// Keys lists all the keys, in order.
func (s *Store) Keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.objects))
}

// Put implements bucket.Store.
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	return s.request(ctx, "Put", key, func() error {
		if s.objects == nil {
			s.objects = map[string]object{}
		}
		s.objects[key] = object{data, time.Now()}
		return nil
	})
}

// Get implements bucket.Store.
func (s *Store) Get(ctx context.Context, key string, to io.Writer) error {
	return s.request(ctx, "Get", key, func() error {
		o, ok := s.objects[key]
		if !ok {
			return &bucket.Error{Why: "no such key", Status: http.StatusNotFound}
		}
		_, err := to.Write(o.data)
		return err
	})
}

// List implements bucket.Store.
func (s *Store) List(ctx context.Context, dir string) iter.Seq2[bucket.Object, error] {
	return func(yield func(bucket.Object, error) bool) {
		var found []bucket.Object
		if err := s.request(ctx, "List", dir, func() error {
			for _, key := range slices.Sorted(maps.Keys(s.objects)) {
				if o := s.objects[key]; dir == "" || strings.HasPrefix(key, dir+"/") {
					found = append(found, bucket.Object{Key: key, Size: int64(len(o.data)), Modified: o.modified})
				}
			}
			return nil
		}); err != nil {
			yield(bucket.Object{}, err)
		}
		for _, o := range found {
			if !yield(o, nil) {
				return
			}
		}
	}
}

// Delete implements bucket.Store.
func (s *Store) Delete(ctx context.Context, key string) error {
	return s.request(ctx, "Delete", key, func() error {
		delete(s.objects, key)
		return nil
	})
}
