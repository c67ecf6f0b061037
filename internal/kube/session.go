package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/operator-profiler/operator-profiler/internal/client"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	tokenVariable = "PROFILER_TOKEN"
	answerTimeout = 15 * time.Second
	// maxReplicas bounds the search for a leader among the pods of a large DaemonSet.
	maxReplicas = 5
)

// A Session is a connection to the profiler in one pod.
type Session struct {
	*Profiler
	Client *client.Client
	// Status is the profiler's when it last answered Ping.
	Status model.Status
	// Token is the dashboard's, if it has one.
	Token string
	// Replicas counts the pods that Find chose among.
	Replicas int
	tunnel   *tunnel
}

// A NotReadyError says that a profiler does not answer, but may soon.
type NotReadyError struct{ Why string }

func (e NotReadyError) Error() string { return e.Why }

// Dial connects to a profiler. Unless the pod's spec leads to its token, it uses the one given.
func (c *Cluster) Dial(ctx context.Context, p *Profiler, token string) (*Session, error) {
	pod := PodRef(p.Pod)
	if !p.Running() {
		return nil, NotReadyError{fmt.Sprintf("the profiler in %s is not running: `kubectl describe %s` shows why", pod, pod.Args())}
	}
	s := &Session{Profiler: p, Token: cmp.Or(c.tokenOf(ctx, p), token), tunnel: &tunnel{cluster: c, pod: pod, port: p.port()}}
	s.Client = client.NewDialing(net.JoinHostPort("127.0.0.1", p.port()), s.Token, func(ctx context.Context, _, _ string) (net.Conn, error) {
		if _, err := s.tunnel.connection(ctx); err != nil {
			return nil, err
		}
		ours, theirs := net.Pipe()
		go s.Pipe(ctx, theirs)
		return ours, nil
	})
	if err := s.Ping(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Ping asks for the status.
func (s *Session) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	pod := PodRef(s.Pod)
	var status model.Status
	switch err := s.Client.Get(ctx, "status", &status); {
	case errors.Is(err, client.ErrToken):
		return fmt.Errorf("the profiler in %s needs its token, and you may not read the Secret that holds it: set %s", pod, tokenVariable)
	case err != nil && denial.MatchString(err.Error()):
		return Explain(err)
	case err != nil:
		return NotReadyError{fmt.Sprintf("the profiler in %s does not answer (%v): `kubectl logs %s -c %s` shows why", pod, err, pod.Args(), s.Container.Name)}
	case s.Pod.Spec.HostNetwork && status.Pod.Name != pod.Name:
		return fmt.Errorf("another pod on the node has port %s of %s: give its profiler another with --env PROFILER_LISTEN=127.0.0.1:PORT", s.port(), pod)
	}
	s.Status = status
	return nil
}

// Pipe joins a connection to the dashboard's port until either side closes.
func (s *Session) Pipe(ctx context.Context, conn net.Conn) { s.tunnel.pipe(ctx, conn) }

// Close ends the port-forward. A later request would start another.
func (s *Session) Close() { s.tunnel.close() }

// tokenOf returns the token that a profiler is given, as far as the user may read it.
func (c *Cluster) tokenOf(ctx context.Context, p *Profiler) string {
	read := func(name, key string) string {
		var secret corev1.Secret
		_ = c.Get(ctx, Ref{"Secret", p.Pod.Namespace, name}, &secret) // Ping says what to do without it
		return string(secret.Data[key])
	}
	token := p.setting("token", tokenVariable)
	for _, env := range p.Container.Env {
		if token == "" && env.Name == tokenVariable && env.ValueFrom != nil && env.ValueFrom.SecretKeyRef != nil {
			token = read(env.ValueFrom.SecretKeyRef.Name, env.ValueFrom.SecretKeyRef.Key)
		}
	}
	for _, source := range slices.Backward(p.Container.EnvFrom) {
		if key, ok := strings.CutPrefix(tokenVariable, source.Prefix); token == "" && ok && source.SecretRef != nil {
			token = read(source.SecretRef.Name, key)
		}
	}
	return strings.TrimSpace(token)
}

// Find connects to a workload's profiler. Among replicas it takes the leader.
func (c *Cluster) Find(ctx context.Context, target Ref, token string) (*Session, error) {
	w, err := c.Workload(ctx, target)
	if err != nil {
		return nil, err
	}
	pods, err := c.Pods(ctx, w)
	if err != nil {
		return nil, err
	}
	c.LeaderFirst(ctx, pods)
	var profilers []*Profiler
	for _, pod := range pods {
		if p := ProfilerIn(pod); p != nil && !p.Ended() {
			profilers = append(profilers, p)
		}
	}
	if len(profilers) == 0 {
		return nil, whyNoProfiler(w, pods)
	}

	// The profilers know who leads even where the leases cannot be read.
	var standby *Session
	var firstErr error
	for _, p := range profilers[:min(len(profilers), maxReplicas)] {
		s, err := c.Dial(ctx, p, token)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		s.Replicas = len(pods)
		switch leads := s.Status.Operator.Leader; {
		case leads == nil || *leads:
			return s, nil
		case standby == nil:
			standby = s
		}
		s.Close()
	}
	if standby == nil {
		return nil, firstErr
	}
	return standby, nil
}

func whyNoProfiler(w *Workload, pods []*corev1.Pod) error {
	installed := ProfilerIn(&corev1.Pod{Spec: w.Spec.Template.Spec}) != nil
	_, wanted := w.Progress()
	switch {
	case installed && wanted > 0:
		return NotReadyError{fmt.Sprintf("no pod of %s has the sidecar yet: `kubectl rollout status %s` shows why", w.Ref, w.Args())}
	case len(pods) == 0:
		return w.NoPodsError()
	case slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return ProfilerIn(pod) != nil }):
		return fmt.Errorf("the profiler that was attached to %s has ended, and its recording with it: attach again or, to outlive restarts, run `kubectl profiler install %s`",
			w.Ref, OwnerOf(pods[0]).Args())
	}
	return fmt.Errorf("%s has no profiler: add one with `kubectl profiler attach %s --image IMAGE`", w.Ref, w.Args())
}
