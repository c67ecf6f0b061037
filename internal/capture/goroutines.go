package capture

import (
	"cmp"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	maxGroups      = 20
	maxGroupFrames = 32
	// maxTrackedGroups bounds the groups that are counted before the largest are picked.
	maxTrackedGroups = 2000
	waitLeadership   = "leadership"
)

// waits says what a goroutine waits for by the frames on its stack. The first match wins.
var waits = []struct {
	what   string
	frames []string
}{
	{waitLeadership, []string{"leaderelection.(*LeaderElector).acquire", "/leader.Become"}},
	{model.WaitInformerSync, []string{"WaitForCacheSync", "WaitForNamedCacheSync", "client-go/tools/cache.WaitFor"}},
	{model.WaitRateLimiter, []string{"rest.(*Request).tryThrottle", "flowcontrol.(*tokenBucketRateLimiter)."}},
	{model.WaitDiscovery, []string{"k8s.io/client-go/discovery"}},
	{model.WaitAPIServer, []string{"k8s.io/client-go/rest.(*Request)."}},
	{model.WaitChild, []string{"os/exec.(*Cmd).Wait", "os.(*Process).Wait"}},
	{"watch events", []string{"watch.(*StreamWatcher).receive", "cache.handleAnyWatch", "cache.watchHandler"}},
	{"work", []string{"workqueue.(*Type).Get", "workqueue.(*Typed[...]).Get", ").GetWithPriority", "FIFO).Pop"}},
	{"network", []string{"net.(*netFD).", "net/http.(*persistConn).", "net/http.(*Transport).", "http2"}},
	{"sleep", []string{"time.Sleep"}},
	{"lock", []string{"sync.(*Mutex).", "sync.(*RWMutex)."}},
	{"other goroutines", []string{"sync.(*WaitGroup).Wait", "sync.(*Cond).Wait"}},
	{"channel", []string{"runtime.chanrecv", "runtime.chansend", "runtime.selectgo", "runtime.block"}},
	{"signal", []string{"os/signal.signal_recv"}},
	{"system call", []string{"syscall.", "internal/poll."}},
}

func (s stack) waitsFor() string {
	for _, wait := range waits {
		if s.has(wait.frames...) {
			return wait.what
		}
	}
	return "nothing"
}

type groupKey struct{ waitsFor, caller, reconciler string }

// groups collects goroutines by what they wait for, and where.
type groups map[groupKey]*model.GoroutineGroup

func (g groups) add(s stack, count int64) {
	key := groupKey{s.waitsFor(), s.caller(), s.reconciler()}
	if g[key] == nil {
		if len(g) == maxTrackedGroups {
			return
		}
		g[key] = &model.GoroutineGroup{WaitsFor: key.waitsFor, Caller: key.caller, Reconciler: key.reconciler, Stack: s.outline()}
	}
	g[key].Count += count
}

// outline lists a stack's functions, less the scheduler's. A long one loses its
// inner part, which the group's wait already describes.
func (s stack) outline() []string {
	names := []string{}
	for _, f := range s {
		if f.origin > fromRuntime {
			names = append(names, f.name)
		}
	}
	return slices.Clone(names[max(0, len(names)-maxGroupFrames):])
}

// largest returns the largest groups. One goroutine can hold a whole operator
// up, so those that explain a delay are kept in place of larger ones.
func (g groups) largest() []model.GoroutineGroup {
	bySize := func(a, b model.GoroutineGroup) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Caller, b.Caller),
			cmp.Compare(a.WaitsFor, b.WaitsFor), cmp.Compare(a.Reconciler, b.Reconciler))
	}
	var all []model.GoroutineGroup
	for _, group := range g {
		all = append(all, *group)
	}
	slices.SortFunc(all, bySize)

	var kept, rest []model.GoroutineGroup
	for _, group := range all {
		if explainsDelay(group) && len(kept) < maxGroups/2 {
			kept = append(kept, group)
		} else {
			rest = append(rest, group)
		}
	}
	kept = append(kept, rest[:min(len(rest), maxGroups-len(kept))]...)
	slices.SortFunc(kept, bySize)
	return kept
}

func explainsDelay(group model.GoroutineGroup) bool {
	switch group.WaitsFor {
	case waitLeadership, model.WaitInformerSync, model.WaitRateLimiter, model.WaitDiscovery, model.WaitAPIServer, model.WaitChild:
		return true
	}
	return group.Reconciler != "" || slices.Contains(group.Stack, "main.main")
}

// Describe says what one goroutine waits for, and where. Its frames are innermost first, and need only a name and a file.
func Describe(frames []profile.Function) model.GoroutineGroup {
	s := make(stack, min(len(frames), maxDepth))
	for i := range s {
		s[i] = newFrame(&frames[i])
	}
	return model.GoroutineGroup{WaitsFor: s.waitsFor(), Caller: s.caller(), Reconciler: s.reconciler(), Count: 1, Stack: s.outline()}
}
