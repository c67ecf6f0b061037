package attribute

import (
	"cmp"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

// readControllerRuntime reads controller-runtime's lines, and the wordings that
// operators built on it have in common, Flux among them.
func readControllerRuntime(l *logline.Line, e *LogEvent) bool {
	inReconcile := readContext(l, e)
	event, subject, detail := reconcileWording(l.Message, cmp.Or(e.Kind, e.Controller))
	// A wrong end cuts a reconcile short, so its subject must be a key: "Finished syncing job" job="a/b".
	mayGuess := event == EventStart || !inReconcile && l.Has(subject) && comesFirst(l, subject, "name")
	if subject != "" && !isTheObject(subject, l.Logger, mayGuess, e) {
		event = EventActivity
	}
	if event == EventActivity {
		if inReconcile {
			e.Event = event
		}
		return inReconcile
	}

	if e.Name == "" && !readOwnKeys(l, firstWord(subject), e) && !inReconcile && l.Message != "Reconciler error" {
		return false
	}
	e.Event = event
	if event == EventStart {
		// Only controller-runtime's own start line, at V(5), promises an end.
		e.endExpected = l.Message == "Reconciling" && e.ReconcileID != "" && (l.Level == logline.Trace || l.File == "controller.go")
	} else if took, found := cutPhrase(detail, "in", "after"); found {
		e.Duration = leadingDuration(took)
	}
	return true
}

// reconcileWording classifies a message. Its subject is what it says was reconciled, and its detail the rest.
//
//nolint:misspell // as Flux long spelt it
func reconcileWording(message, kind string) (event Event, subject, detail string) {
	if rest, found := cutPhrase(message, kind); found && hasPhrase(rest, "reconciliation", "reconcile", "reconciled") {
		message = rest // "Widget reconciliation finished"
	}
	if rest, found := cutPhrase(message, "Reconciliation", "Reconcile"); found {
		if verb := cutFiller(rest); hasPhrase(rest, "loop", "run") && !strings.Contains(verb, " ") { // "Reconciliation loop started"
			if hasPhrase(verb, "start", "started", "starting", "begin") {
				return EventStart, "", ""
			} else if hasPhrase(verb, "end", "ended", "finished", "complete", "completed", "done") {
				return EventEnd, "", ""
			}
		}
	}
	if rest, found := cutPhrase(message, "Reconciler error", "Reconciliation failed", "Reconcilation failed", "Reconcile failed",
		"Reconciliation stalled"); found {
		return EventError, "", rest
	}
	if rest, found := cutPhrase(message, "Reconcile successful", "Reconcile done", "Reconcile finished", "Reconcile complete", "Reconcile completed",
		"Reconciliation finished", "Reconcilation finished", "Reconciliation complete", "Reconciliation completed", "Reconciliation succeeded",
		"Reconciliation successful", "Reconciled successfully", "Ending reconciliation"); found {
		if rest, found = cutPhrase(rest, "for", "of"); !found {
			return EventEnd, "", rest
		}
		subject, detail = cutSubject(rest)
		return EventEnd, subject, detail
	}
	if rest, found := cutPhrase(message, "Successfully reconciled", "Finished reconciling", "Finished reconciliation", "Finished reconcile",
		"Done reconciling", "End reconcile", "Successfully synced", "Finished syncing"); found {
		subject, detail = cutSubject(cutFiller(rest))
		return EventEnd, subject, detail
	}
	if rest, found := cutPhrase(message, "Reconciling", "Reconcile started", "Reconciliation started",
		"Starting reconciliation", "Starting reconcile", "Start reconciling", "Start reconcile", "Started syncing"); found {
		return EventStart, strings.TrimRight(cutFiller(rest), ".! "), ""
	}
	return EventActivity, "", ""
}

// cutFiller takes off the words between a phrase and its subject: "Starting reconcile loop for Widget".
func cutFiller(s string) string {
	s, _ = cutPhrase(s, "loop", "run")
	s, _ = cutPhrase(s, "for", "of")
	return s
}

// cutSubject splits "Widget in 2s" or "Widget, requeueing" after the subject.
func cutSubject(s string) (subject, detail string) {
	for detail = s; detail != "" && !hasPhrase(detail, "in", "after", "successfully") && !strings.ContainsAny(detail[:1], ",;("); {
		next := strings.IndexAny(detail, " ,;")
		if next < 0 {
			return strings.TrimRight(s, ".!"), ""
		}
		detail = strings.TrimLeft(detail[next:], " ")
	}
	return strings.TrimRight(s[:len(s)-len(detail)], ".! "), detail
}

// isTheObject reports whether a message's subject is the object itself, and not one of its parts.
// mayGuess is the answer where the line gives neither the kind nor the controller.
func isTheObject(subject, logger string, mayGuess bool, e *LogEvent) bool {
	isItsName := func(s string) bool {
		var named Object
		return readKey(strings.Trim(s, `"'`), &named) && named.Name == e.Name && (named.Namespace == "" || named.Namespace == e.Namespace)
	}
	if isItsName(subject) {
		return true
	}
	subject, rest, _ := strings.Cut(subject, " ")
	if rest, _ = cutPhrase(rest, "resource", "object", "instance", "CR"); rest != "" && !isItsName(rest) {
		return false
	}
	if e.Kind != "" {
		return strings.EqualFold(subject, e.Kind)
	}
	controller := e.Controller
	if name, found := strings.CutPrefix(logger, "controller_"); found { // operator-sdk's scaffold
		controller = name
	}
	if !consistsOf(subject, alnum) || controller == "" && !mayGuess ||
		controller != "" && !strings.Contains(strings.ToLower(controller), strings.ToLower(subject)) {
		return false
	}
	if isCapitalized(subject) {
		e.Kind = subject
	}
	return true
}

// readOwnKeys finds the object on a start or end line that has no context from controller-runtime.
func readOwnKeys(l *logline.Line, subject string, e *LogEvent) bool {
	for _, f := range l.Fields() {
		if f.Key == "name" {
			break
		}
		if strings.EqualFold(f.Key, subject) && readRef(f.Value, &e.Object) || (f.Key == "key" || f.Key == "request") && readQualifiedRef(f.Value, &e.Object) {
			if e.Namespace == "" {
				e.Namespace = l.String("namespace")
			}
			return true
		}
	}
	e.Namespace, e.Name = l.String("namespace", "Namespace"), l.String("name", "Name")
	return e.Name != ""
}

// readContext reads the keys that a reconcile's logger carries, in any version
// of controller-runtime, and reports whether the line was written in a reconcile.
func readContext(l *logline.Line, e *LogEvent) bool {
	readController(l, e)
	e.ReconcileID = strings.Trim(l.String("reconcileID"), `"`) // logrusr quotes it twice
	if uid := l.String("uid"); names.IsUID(uid) && l.Has("request") {
		e.UID = uid
	}
	controlled := e.Controller != "" || e.Kind != "" || e.ReconcileID != ""
	switch {
	case controlled && readKindKey(l, e):
	case controlled && comesFirst(l, "request", "name") && readQualifiedRef(l.Get("request"), &e.Object):
	case l.Has("Request.Name"): // operator-sdk's scaffold
		e.Namespace, e.Name = l.String("Request.Namespace"), l.String("Request.Name")
	case controlled:
		e.Namespace, e.Name = l.String("request.namespace", "namespace"), l.String("request.name", "name")
	default:
		readLoggerKey(l, e)
	}
	return e.Name != "" || e.ReconcileID != ""
}

func readController(l *logline.Line, e *LogEvent) {
	e.Controller = l.String("controller")
	if strings.Contains(e.Controller, "/") {
		// Crossplane's composite and claim controllers add their names to the logger of the one that made them.
		e.Controller = l.Last("controller").String()
	}
	if e.Controller == "" {
		// From 0.7 to 0.11 it is in the logger's name.
		if name, found := strings.CutPrefix(strings.TrimPrefix(l.Logger, "controller-runtime.manager."), "controller."); found {
			e.Controller = name
		}
	}
	e.Group = l.String("controllerGroup", "reconciler group", "reconcilerGroup")
	e.Kind = l.String("controllerKind", "reconciler kind", "reconcilerKind")
	if e.Kind != "" {
		return
	}
	if strings.Contains(e.Controller, "/") {
		readCrossplaneKind(e.Controller, &e.Object)
	} else if name, found := strings.CutSuffix(e.Controller, "-controller"); found {
		// ansible-operator's are called kind-version-controller.
		if kind, version, _ := strings.Cut(name, "-"); isAPIVersion(version) {
			e.Kind = kind
		}
	}
}

// readKindKey reads the object under its kind's name, which follows controllerKind since 0.12.
func readKindKey(l *logline.Line, e *LogEvent) bool {
	fields := l.Fields()
	for i, f := range fields {
		switch {
		case strings.EqualFold(f.Key, e.Kind) && e.Kind != "" && l.Has("reconcileID"):
			return readRef(f.Value, &e.Object)
		case i > 0 && fields[i-1].Key == "controllerKind" && f.Key != "object" && f.IsObject():
			if name := f.Member("name").String(); name != "" && name == l.String("name") {
				// 0.12.0 and 0.12.1 can print another controller's name, group and kind.
				e.Controller, e.Group, e.Kind = "", "", f.Key
				return readRef(f.Value, &e.Object)
			}
		}
	}
	return false
}

// readLoggerKey reads the old kubebuilder scaffold: logger controllers.Widget, with widget="namespace/name".
func readLoggerKey(l *logline.Line, e *LogEvent) {
	kind, found := strings.CutPrefix(l.Logger, "controllers.")
	if !found {
		return
	}
	kind, _, _ = strings.Cut(kind, ".")
	for _, f := range l.Fields() {
		if strings.EqualFold(f.Key, kind) && readRef(f.Value, &e.Object) || f.Key == "request" && readQualifiedRef(f.Value, &e.Object) {
			e.Kind = kind
			return
		}
	}
}
