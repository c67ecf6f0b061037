package endpoint

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/survive"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// An operator can fill its memory in its first second, so for startPeriod an
	// announced pprof port is looked for at the fastest pace.
	fastestScan = 20 * time.Millisecond
	slowestScan = 30 * time.Second
	startPeriod = 30 * time.Second
	// grace is how long an operator has to open its ports before they are reported missing.
	grace    = 3 * time.Second
	maxPorts = 16
)

// A search follows the servers of one run of the operator. One goroutine decides, and one for each target asks.
type search struct {
	*Finder
	op      operator
	began   time.Time
	policy  policy
	answers chan answer
	polls   sync.WaitGroup
	// own holds the operator's listening ports, for the clients to read before they use the token.
	own atomic.Pointer[map[int]netip.AddrPort]
	// scanCost is the least time that a scan has taken.
	scanCost time.Duration

	profiles, metrics service
	// awaited is set once the operator has been seen not to serve yet; served, once it has answered.
	awaited, served bool
}

// A service is the search for the server of one purpose.
type service struct {
	use purpose
	// given is the user's URL, and refusal why that is not asked.
	given   string
	refusal error
	targets map[int]*target
}

func newSearch(f *Finder, op operator) *search {
	s := &search{
		Finder: f, op: op, began: time.Now(), answers: make(chan answer), scanCost: slowestScan,
		profiles: service{use: forPprof, given: f.opts.PprofURL, targets: map[int]*target{}},
		metrics:  service{use: forMetrics, given: f.opts.MetricsURL, targets: map[int]*target{}},
	}
	s.own.Store(&map[int]netip.AddrPort{})
	return s
}

// run returns when ctx ends or the operator changes.
func (s *search) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer s.polls.Wait()
	defer cancel()
	defer s.own.Store(&map[int]netip.AddrPort{})
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
			if op, _ := s.inputs(); op != s.op {
				return
			}
			timer.Reset(0)
			continue
		case <-timer.C:
			s.scan(ctx)
			timer.Reset(s.pace())
		case a := <-s.answers:
			s.take(a)
		}
		s.publish()
	}
}

// age is how long the operator has run, or else how long it has been looked for.
func (s *search) age() time.Duration {
	if s.op.pid == 0 {
		return time.Since(s.began)
	}
	return time.Since(s.op.started)
}

// pace slows down with the operator's age, since ports are opened at the start.
func (s *search) pace() time.Duration {
	pause := min(max(s.age()/16, fastestScan), slowestScan)
	switch {
	case s.op.pid == 0:
		pause = max(pause, time.Second)
	case s.age() < startPeriod && s.policy.announced(forPprof) != 0 && s.pprof == nil:
		pause = fastestScan
	case s.profiles.works() && s.metrics.works():
		pause = min(max(s.age(), time.Second), slowestScan)
	}
	// Without sock_diag, and off Linux, a scan is costly.
	return max(pause, 20*s.scanCost)
}

// scan brings the targets into line with the ports that the operator has open.
func (s *search) scan(ctx context.Context) {
	start := time.Now()
	var server collect.Server
	if s.op.pid != 0 {
		// Read each time, since a wrapper can exec the operator. If it has exited, the caller will say so.
		server, _ = s.readServer(s.op.pid)
	}
	_, known := s.inputs()
	s.policy = newPolicy(server, known)
	listeners, _ := s.listeners(s.op.pid) // a failure shows as ports that do not open
	own := s.policy.ownListeners(listeners)
	s.own.Store(&own)
	s.scanCost = min(s.scanCost, time.Since(start))
	for _, svc := range []*service{&s.profiles, &s.metrics} {
		if svc.given != "" {
			s.aimAtGiven(ctx, svc)
		} else {
			s.aimAtPorts(ctx, svc, own)
		}
	}
}

func (s *search) aimAtGiven(ctx context.Context, svc *service) {
	u, err := parseURL(svc.given)
	if err == nil && s.policy.isAPIProxy(localPort(u)) {
		err = errAPIProxy
	}
	if svc.refusal = err; err != nil {
		svc.retain(func(int) bool { return false })
		return
	}
	if len(svc.targets) > 0 {
		return
	}
	if svc.use == forPprof {
		u.Path, _, _ = strings.Cut(u.Path, "/debug/pprof")
		u.RawQuery = ""
	} else if u.Path == "" {
		u.Path = "/metrics"
	}
	s.aim(ctx, svc, &target{port: localPort(u), expected: true}, []string{u.String()})
}

func (s *search) aimAtPorts(ctx context.Context, svc *service, own map[int]netip.AddrPort) {
	svc.retain(func(port int) bool { return own[port].IsValid() && s.policy.mayAsk(port) })
	// A port that is announced is waited for. Only if it stays shut are the others tried.
	announced := s.policy.announced(svc.use)
	guess := announced == 0 || !own[announced].IsValid() && s.age() > startPeriod
	for _, port := range slices.Sorted(maps.Keys(own)) {
		expected, usual := s.policy.names(port, svc.use), s.policy.usual(port, svc.use)
		// The manifest and the family can become known after a port has failed.
		if t := svc.targets[port]; t != nil && (t.err == nil || (t.expected || !expected) && (t.usual || !usual)) {
			continue
		} else if t != nil {
			t.stop()
		}
		if !s.policy.mayAsk(port) || !expected && !usual && (!guess || len(svc.targets) >= maxPorts) {
			continue
		}
		var urls []string
		for _, scheme := range s.policy.schemes(port) {
			base := scheme + "://" + own[port].String()
			if svc.use == forMetrics {
				base += "/metrics"
			}
			urls = append(urls, base)
		}
		s.aim(ctx, svc, &target{port: port, expected: expected, usual: usual}, urls)
	}
}

// aim starts to ask a new target, at whichever of the URLs answers.
func (s *search) aim(ctx context.Context, svc *service, t *target, urls []string) {
	client := newClient(t.port != 0, &guardedTransport{
		account: s.opts.Account, mayHaveToken: func() bool { return s.mayHaveToken(t.port) },
		guessed: !t.expected && !t.usual && !s.policy.names(t.port, forMetrics),
	})
	endpoints := make([]collect.Endpoint, len(urls))
	for i, u := range urls {
		endpoints[i] = collect.Endpoint{URL: u, Client: client}
	}
	t.use, t.endpoint, t.err, t.since = svc.use, endpoints[0], errNotAsked, time.Now()
	ctx, t.stop = context.WithCancel(ctx)
	svc.targets[t.port] = t
	s.polls.Go(func() {
		survive.Run(ctx, s.opts.Emit, func(ctx context.Context) { t.poll(ctx, endpoints, s.answers) })
	})
}

func (s *search) mayHaveToken(port int) bool {
	return s.opts.InPod && (*s.own.Load())[port].IsValid()
}

func (s *search) take(a answer) {
	t := a.target
	t.endpoint, t.err = a.endpoint, a.err
	t.answered = t.answered || a.err == nil || isRefusal(a.err)
	t.worked = t.worked || a.err == nil
	if a.metrics != nil {
		t.controllers = t.controllers || len(a.metrics.Controllers) > 0
		t.standby = a.metrics.Leader != nil && !*a.metrics.Leader
	}
	if t != s.metrics.best() {
		return
	}
	s.setMetricNames(a.names)
	if a.metrics != nil {
		s.opts.Emit(model.Batch{Metrics: a.metrics})
	}
}

// publish passes on what has changed.
func (s *search) publish() {
	if t := s.profiles.best(); t != nil && (t.worked || t.expected && !isRefusal(t.err) || s.profiles.given != "") {
		s.setPprof(new(t.endpoint))
	} else {
		s.setPprof(nil)
	}
	s.publishServing()
	for _, svc := range []*service{&s.profiles, &s.metrics} {
		if s.hasVerdict(svc) {
			s.setCheck(s.check(svc))
		}
	}
}

// hasVerdict is false while the operator, or a port that it has just opened, may simply need a moment.
func (s *search) hasVerdict(svc *service) bool {
	t := svc.best()
	if t != nil && time.Since(t.since) < grace && (errors.Is(t.err, errNotAsked) && (t.promising() || t.usual) || t.lacksControllers()) {
		return false
	}
	return svc.works() || s.age() >= grace
}

func (s *search) publishServing() {
	if s.op.pid == 0 || s.served {
		return
	}
	t := s.metrics.best()
	if t == nil || !t.answered || !t.expected && !t.worked {
		announced := s.policy.announced(forMetrics) != 0 && s.metrics.given == "" || s.metrics.given != "" && t != nil && t.port != 0
		s.awaited = s.awaited || announced && (t == nil || !errors.Is(t.err, errNotAsked))
		s.setServing(!announced)
		return
	}
	s.served = true
	s.setServing(true)
	// An operator that was serving before the sidecar came took an unknown time to start.
	if s.awaited || s.op.started.After(s.created) {
		s.opts.Emit(model.Batch{Signals: []model.Signal{{Time: time.Now(), Type: model.SignalServing, Seconds: s.age().Seconds()}}})
	}
}

func (svc *service) retain(keep func(port int) bool) {
	for port, t := range svc.targets {
		if !keep(port) {
			t.stop()
			delete(svc.targets, port)
		}
	}
}

// best returns the target to use or, if none works, the one whose failure says most. It is nil if there is none.
func (svc *service) best() *target {
	if len(svc.targets) == 0 {
		return nil
	}
	return slices.MaxFunc(slices.Collect(maps.Values(svc.targets)), func(a, b *target) int {
		return cmp.Or(cmp.Compare(a.merit(), b.merit()), cmp.Compare(b.port, a.port))
	})
}

func (svc *service) works() bool {
	t := svc.best()
	return t != nil && t.err == nil
}
