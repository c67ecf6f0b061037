package lab

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A Sidecar is a profiler whose API a test reads, in a pod or on this machine.
type Sidecar struct {
	// URL is the dashboard's base.
	URL string
	// Pod is empty on this machine.
	Pod string
	t   testing.TB
}

// An API is a *Sidecar or a *Local.
type API interface{ sidecar() *Sidecar }

func (s *Sidecar) sidecar() *Sidecar { return s }

func (s *Sidecar) ping() error {
	_, err := Get[model.Status](s, "status")
	return err
}

// Now is the time on the sidecar's clock. That of an emulated node falls behind this machine's.
func (s *Sidecar) Now() time.Time {
	s.t.Helper()
	return MustGet[model.Status](s, "status").Time
}

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{IdleConnTimeout: 10 * time.Second}}

// Fetch gives the body of a successful GET.
func Fetch(url string) ([]byte, error) { return body(client.Get(url)) }

// Post gives the body of the answer to a successful POST.
func Post(url, contentType, text string) ([]byte, error) {
	return body(client.Post(url, contentType, strings.NewReader(text)))
}

func body(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s: %.500s", response.Request.URL, response.Status, data)
	}
	return data, err
}

// Get decodes the answer of a route below /api/v1/, such as "status".
func Get[T any](api API, route string) (value T, err error) {
	data, err := Fetch(api.sidecar().URL + "/api/v1/" + route)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// List gives all the pages of a route such as "reconciles?kind=Light", newest first.
func List[T any](api API, route string) ([]T, error) {
	path, rawQuery, _ := strings.Cut(route, "?")
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, err
	}
	query.Set("limit", "1000")
	var items []T
	for {
		page, err := Get[model.Page[T]](api, path+"?"+query.Encode())
		items = append(items, page.Items...)
		if err != nil || page.Next == "" {
			return items, err
		}
		query.Set("cursor", page.Next)
	}
}

// MustGet is Get that outlasts a dropped port-forward, and else fails the test.
func MustGet[T any](api API, route string) (value T) {
	t := api.sidecar().t
	t.Helper()
	Eventually(t, time.Minute, func() (err error) {
		value, err = Get[T](api, route)
		return err
	})
	return value
}

// MustList is List that outlasts a dropped port-forward, and else fails the test.
func MustList[T any](api API, route string) (items []T) {
	t := api.sidecar().t
	t.Helper()
	Eventually(t, time.Minute, func() (err error) {
		items, err = List[T](api, route)
		return err
	})
	return items
}

// Await gives the newest item of a list that matches, as soon as there is one.
func Await[T any](api API, route string, timeout time.Duration, match func(T) bool) (found T) {
	t := api.sidecar().t
	t.Helper()
	Eventually(t, timeout, func() error {
		items, err := List[T](api, route)
		if err != nil {
			return err
		}
		for _, found = range items {
			if match(found) {
				return nil
			}
		}
		seen, _ := json.Marshal(items) // they came from JSON
		return fmt.Errorf("none of the %d items of %s matches: %.3000s", len(items), route, seen)
	})
	return found
}
