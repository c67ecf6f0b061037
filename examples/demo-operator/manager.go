package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	group = "demo.example.com"
	// retryAfter is the fault behind the hot loop: it never grows.
	retryAfter = time.Second
	// pause keeps one reconcile's children clear of the next one's log lines.
	pause = 100 * time.Millisecond
)

// A controller reconciles the objects of one kind, each by running the steps in order.
type controller struct {
	kind    string
	objects []string // namespace/name
	steps   []string
	period  time.Duration
	stats   stats
}

func demoControllers() []*controller {
	return []*controller{
		{kind: "Website", steps: []string{"render", "upload"}, period: 20 * time.Second,
			objects: []string{"shop/storefront", "shop/checkout", "blog/news", "blog/careers", "docs/handbook"}},
		{kind: "Database", steps: []string{"ping", "dump"}, period: 20 * time.Second,
			objects: []string{"shop/orders", "shop/customers", "blog/comments"}},
		{kind: "Certificate", steps: []string{"sign"}, period: 30 * time.Second,
			objects: []string{"shop/storefront-tls", "blog/news-tls", "docs/handbook-tls", "shop/legacy-tls"}},
	}
}

func (c *controller) name() string { return strings.ToLower(c.kind) }

// A request is one object's place in the queue.
type request struct {
	*controller
	key string
	due time.Time
}

// A manager has one worker for all its controllers. With one reconcile open at
// a time, its logs alone tell whose each child is.
type manager struct {
	log         *slog.Logger
	controllers []*controller

	mu    sync.Mutex // guards the queue's times and the controllers' stats
	queue []*request
}

func newManager(log *slog.Logger, controllers []*controller) *manager {
	m := &manager{log: log, controllers: controllers}
	for _, c := range controllers {
		for i, key := range c.objects {
			m.queue = append(m.queue, &request{c, key, time.Now().Add(time.Duration(i) * time.Second)})
		}
	}
	return m
}

func (m *manager) logger(c *controller) *slog.Logger {
	return m.log.With("controller", c.name(), "controllerGroup", group, "controllerKind", c.kind)
}

func (m *manager) run(ctx context.Context) {
	for _, c := range m.controllers {
		m.logger(c).Info("Starting EventSource", "source", "kind source: *v1."+c.kind)
		m.logger(c).Info("Starting workers", "worker count", 1)
	}
	for {
		next := slices.MinFunc(m.queue, func(a, b *request) int { return a.due.Compare(b.due) })
		if !sleep(ctx, max(time.Until(next.due), pause)) {
			return
		}
		m.reconcile(ctx, next)
	}
}

func (m *manager) reconcile(ctx context.Context, r *request) {
	namespace, name, _ := strings.Cut(r.key, "/")
	id := newUUID()
	log := m.logger(r.controller).With(slog.Group(r.kind, "name", name, "namespace", namespace),
		"namespace", namespace, "name", name, "reconcileID", id)

	m.begin(r)
	log.Log(ctx, levelV5, "Reconciling")
	if err := runSteps(ctx, r, id); err != nil {
		log.Error("Reconciler error", "error", err)
		m.finish(r, false, retryAfter)
		return
	}
	log.Log(ctx, levelV5, "Reconcile done, requeueing after "+r.period.String())
	m.finish(r, true, r.period)
}

// runSteps starts this program again under each step's name, so that the demo needs no other.
func runSteps(ctx context.Context, r *request, id string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, step := range r.steps {
		cmd := exec.CommandContext(ctx, self)
		cmd.Args = []string{step, r.kind, r.key, "--request=" + id}
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", step, err)
		}
	}
	return nil
}

func newUUID() string {
	var b [16]byte
	rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
