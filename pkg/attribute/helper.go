package attribute

import (
	"slices"
	"time"
)

// A helper is a long-lived process that serves many reconciles. Its children share its owner.
type helper struct {
	// reconcile and object are those of the run that started it.
	reconcile string
	object    Object
	// socket is where a turbo server listens.
	socket string
}

// socketState is what is known of a turbo server's socket path.
type socketState struct{ known, exists bool }

const (
	// helperStartup is how long a helper may take to bind its socket, on a busy machine.
	helperStartup = 5 * time.Second
	// turboTimeout is a little over the 15 s of idleness after which a turbo server should exit.
	turboTimeout = 18 * time.Second
	// providerTimeout is a little over Crossplane's default poll interval.
	providerTimeout = 11 * time.Minute
)

func (e *Engine) helperOwner(p *proc, cmd Command) *owner {
	h := &helper{object: cmd.Object, socket: cmd.socket}
	starter := p.run()
	if starter == nil {
		starter = e.runs.byID[cmd.ReconcileID]
	}
	if starter == nil && cmd.ReconcileID == "" && p.owner.account == "" {
		starter = e.onlyOpenRun(p.owner)
	}
	if starter != nil {
		h.reconcile, h.object = starter.ID, starter.Object
	}
	p.step = nil
	return &owner{account: AccountShared, helper: h, final: true}
}

// shareDaemons makes helpers of the daemons that a reconcile left behind, so that it can settle.
func (e *Engine) shareDaemons(r *run) {
	for _, p := range e.procs {
		if p.run() == r {
			e.share(p, r)
		}
	}
}

func (e *Engine) share(p *proc, starter *run) {
	p.step = nil
	e.assign(p, &owner{account: AccountShared, final: true, helper: &helper{reconcile: starter.ID, object: starter.Object}})
}

// isHelper leaves out a helper's own children, and the launcher that a turbo server forks from.
func (p *proc) isHelper() bool {
	if p.owner.helper == nil || p.ended {
		return false
	}
	if p.program.Tool == toolTurbo {
		return p.parent == nil || p.parent.owner.account == AccountOperator
	}
	return p.parent == nil || p.parent.owner != p.owner
}

// reviewHelpers marks the helpers that have leaked.
func (e *Engine) reviewHelpers(now time.Time) {
	var helpers []*proc
	for _, p := range e.procs {
		// A Terraform plugin that has lost its command serves nobody.
		if r := p.run(); r != nil && p.program.Tool == toolProvider && p.parent == nil && !p.ended && now.Sub(p.active) > helperStartup {
			e.share(p, r)
			p.leaked = true
		}
		if p.isHelper() {
			helpers = append(helpers, p)
		}
	}
	for socket := range e.sockets {
		if !slices.ContainsFunc(helpers, func(p *proc) bool { return p.owner.helper.socket == socket }) {
			delete(e.sockets, socket)
		}
	}
	// serving holds, for each socket or plugin, the helper that new work goes to.
	serving := map[helperRole]*proc{}
	for _, p := range helpers {
		role := p.role()
		if rival := serving[role]; rival == nil || p.supersedes(rival) {
			serving[role] = p
		}
	}
	for _, p := range helpers {
		if leaked := e.hasLeaked(p, serving[p.role()], now); leaked != p.leaked {
			p.leaked, e.meter.tableChanged = leaked, true
		}
	}
	for role := range serving {
		if role.socket == "" {
			continue
		}
		if _, asked := e.sockets[role.socket]; !asked {
			e.sockets[role.socket] = socketState{}
		}
		e.request(Request{Need: NeedSocket, Path: role.socket})
	}
}

type helperRole struct {
	Program
	socket string
}

func (p *proc) role() helperRole { return helperRole{p.program, p.owner.helper.socket} }

// supersedes prefers the later of two servers, or of two that raced to start, the one that got the work.
func (p *proc) supersedes(rival *proc) bool {
	if gap := p.Start.Sub(rival.Start); gap.Abs() > helperStartup {
		return gap > 0
	}
	return p.CPU > rival.CPU
}

func (e *Engine) hasLeaked(p, serving *proc, now time.Time) bool {
	age, idle := now.Sub(p.Start), now.Sub(p.active)
	if p.leaked && p.cores < 0.05 { // only real work takes the verdict back
		return true
	}
	switch p.program.Tool {
	case toolProvider:
		return p != serving && idle > providerTimeout
	case toolTurbo:
		// Servers that start together rebind one path. The first to time out unlinks it,
		// and the others, failing to, stay for good where nobody can reach them.
		socket := e.sockets[p.owner.helper.socket]
		unreachable := p != serving || socket.known && !socket.exists
		return age > turboTimeout && unreachable && idle > helperStartup || !socket.known && idle > turboTimeout
	}
	return false
}
