package server

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/budget"
)

func bareServer() *server {
	return &server{waiting: make(chan struct{}, maxWaiting), download: make(chan struct{}, 1)}
}

func TestHeavyRequestsTakeTurns(t *testing.T) {
	entered, leave, statuses := make(chan bool), make(chan bool), make(chan int)
	h := bareServer().heavy(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { entered <- <-leave }))
	for range maxWaiting + 1 {
		go func() { statuses <- ask(h, "GET /", "").Code }()
	}
	if status := <-statuses; status != http.StatusServiceUnavailable {
		t.Errorf("the request too many got %d", status)
	}
	for range maxWaiting {
		leave <- true
		select {
		case leave <- true:
			t.Fatal("two requests were served at once")
		case <-entered:
		}
		if status := <-statuses; status != http.StatusOK {
			t.Errorf("a request that waited got %d", status)
		}
	}
}

// A stalledClient takes no byte until it is told to.
type stalledClient struct {
	*httptest.ResponseRecorder
	reached chan<- bool
	resume  <-chan bool
}

func (c stalledClient) Write(p []byte) (int, error) {
	select {
	case c.reached <- true:
	case <-c.resume:
	}
	<-c.resume
	return c.ResponseRecorder.Write(p)
}

func TestASlowDownloadHoldsNoMemory(t *testing.T) {
	h, reached, resume, done := serving(t), make(chan bool), make(chan bool), make(chan bool)
	go func() {
		h.ServeHTTP(stalledClient{httptest.NewRecorder(), reached, resume}, httptest.NewRequest(http.MethodGet, "http://localhost/api/v1/recording?anonymize", nil))
		close(done)
	}()
	<-reached
	release, err := budget.Reserve(t.Context(), budget.Large) // which would wait for good
	if err != nil {
		t.Fatal(err)
	}
	wantAnswer(t, "a light request beside heavy work", ask(h, "GET /api/v1/usage", ""), http.StatusOK, "items")
	release()
	close(resume)
	<-done
}
