package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/url"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// evictedReason is kubelet's, in an Event and in a pod's status.
const evictedReason = "Evicted"

// Evictions returns kubelet's evictions of the namespace's pods of that name, by their UIDs.
//
// Kubelet posts an Event before it stops the containers, so a pod can learn of its own eviction only
// from that. The Event lasts an hour. The pod's status has the same message once all its containers
// have stopped, unless all exited with 0. It lasts as long as the pod: a Deployment leaves it, and a StatefulSet does not.
func (c *Cluster) Evictions(ctx context.Context, pod string) map[string]model.Eviction {
	evictions := map[string]model.Eviction{}
	note := func(uid, message string, at time.Time) {
		if e, ok := parseEviction(message); ok && uidPattern.MatchString(uid) && evictions[uid].Time.IsZero() {
			e.Time = at
			evictions[uid] = e
		}
	}

	var events struct {
		Items []struct {
			InvolvedObject            struct{ UID string }
			Message                   string
			FirstTimestamp, EventTime time.Time
		}
	}
	query := url.Values{"limit": {"50"}, "fieldSelector": {"involvedObject.kind=Pod,reason=" + evictedReason + ",involvedObject.name=" + pod}}
	if err := c.session.getJSON(ctx, "/events?"+query.Encode(), &events); err == nil {
		c.session.Emit(model.Working(model.AbilityEvictions, "read from kubelet's Events"))
	} else if isDenial(err) {
		why, remedy := c.session.explain(err, c.session.Account.Grant("evictions", "--verb=list --resource=events"))
		c.session.Emit(model.Missing(model.AbilityEvictions, why, remedy))
	}
	for _, e := range events.Items {
		note(e.InvolvedObject.UID, e.Message, cmp.Or(e.FirstTimestamp, e.EventTime))
	}
	if len(evictions) > 0 || pod == c.session.Pod {
		return evictions
	}

	var failed struct {
		Metadata struct{ UID string }
		Status   struct {
			Reason, Message string
			Conditions      []struct{ LastTransitionTime time.Time }
		}
	}
	if c.session.getJSON(ctx, "/pods/"+url.PathEscape(pod), &failed) == nil && failed.Status.Reason == evictedReason {
		var at time.Time
		for _, condition := range failed.Status.Conditions {
			if condition.LastTransitionTime.After(at) {
				at = condition.LastTransitionTime
			}
		}
		note(failed.Metadata.UID, failed.Status.Message, at)
	}
	return evictions
}

// getJSON decodes the answer for a path in the pod's namespace.
func (s *session) getJSON(ctx context.Context, path string, value any) error {
	pod, err := s.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := pod.API.Get(ctx, "/api/v1/namespaces/"+url.PathEscape(s.Namespace)+path, "application/json")
	if err != nil {
		return err
	}
	defer body.Close()
	return json.NewDecoder(io.LimitReader(body, 2<<20)).Decode(value)
}

// The parts of kubelet's messages, from pkg/kubelet/eviction/helpers.go.
var (
	nodeLow        = regexp.MustCompile(`low on resource: (memory|ephemeral-storage|inodes|pids)\.`)
	containerUsage = regexp.MustCompile(`Container ([a-z0-9-]+) was using (\S+), (?:request is|which exceeds its request of) (\S+)[,.] `)
	containerLimit = regexp.MustCompile(`Container ([a-z0-9-]+) exceeded its local ephemeral storage limit "(\S+)"`)
	podLimit       = regexp.MustCompile(`exceeds the total limit of containers (\S+)\.`)
	volumeLimit    = regexp.MustCompile(`EmptyDir volume "([a-z0-9-]+)" exceeds the limit "(\S+)"`)
	uidPattern     = regexp.MustCompile(`^[\w-]+$`)
)

// parseEviction reports false for a pod that kubelet refused to start, which it also calls evicted.
func parseEviction(message string) (e model.Eviction, ok bool) {
	if m := volumeLimit.FindStringSubmatch(message); m != nil {
		return model.Eviction{Resource: model.ResourceStorage, Scope: model.ScopeVolume, Volume: m[1], LimitBytes: quantity(m[2])}, true
	}
	if m := containerLimit.FindStringSubmatch(message); m != nil {
		return model.Eviction{Resource: model.ResourceStorage, Scope: model.ScopeContainer, Container: m[1], LimitBytes: quantity(m[2])}, true
	}
	if m := podLimit.FindStringSubmatch(message); m != nil {
		return model.Eviction{Resource: model.ResourceStorage, Scope: model.ScopePod, LimitBytes: quantity(m[1])}, true
	}
	if m := nodeLow.FindStringSubmatch(message); m != nil {
		e.Resource, e.Scope = m[1], model.ScopeNode
	}
	for _, m := range containerUsage.FindAllStringSubmatch(message+" ", -1) {
		if used, request := quantity(m[2]), quantity(m[3]); used-request > e.UsedBytes-e.RequestBytes {
			e.Container, e.UsedBytes, e.RequestBytes = m[1], used, request
		}
	}
	return e, !strings.Contains(message, "The node had condition")
}

// quantity is zero for text that is none.
func quantity(text string) int64 {
	q, _ := resource.ParseQuantity(text)
	return q.Value()
}
