package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
)

// A wording is how the check of one purpose names things.
type wording struct {
	check string
	topic *family.Topic
	// flag and example are the profiler's own way to give the URL.
	flag, example string
	// absent is the remedy for an operator that cannot have such a server.
	absent string
	// role, path and injectFlag grant the permission that a protected server asks for.
	role, path, injectFlag string
}

var wordings = map[purpose]wording{
	forPprof: {
		check: model.AbilityPprof, topic: family.ServePprof, flag: "--pprof-url", example: "http://127.0.0.1:PORT",
		absent: "this operator has no pprof server, and all else works without one",
		role:   "pprof", path: "'/debug/pprof/*'", injectFlag: "--pprof-rbac",
	},
	forMetrics: {
		check: model.AbilityMetrics, topic: family.ServeMetrics, flag: "--operator-metrics-url", example: "http://127.0.0.1:PORT/metrics",
		absent: "this operator has no metrics that the profiler reads, and all else works without them",
		role:   "metrics", path: "/metrics", injectFlag: "--metrics-rbac",
	},
}

// check reports how a search stands.
func (s *search) check(svc *service) model.Ability {
	w, t, announced := wordings[svc.use], svc.best(), s.policy.announced(svc.use)
	giveURL := "give the profiler " + w.flag + "=" + w.example
	waitOrGive := "wait for the operator to finish starting, or " + giveURL
	missing := func(why, remedy string) model.Ability { return model.Ability{Name: w.check, Why: why, Remedy: remedy} }
	switch {
	case svc.refusal != nil:
		return missing(w.flag+" is not used: "+svc.refusal.Error(), s.ifItCanServe(svc, giveURL+" with the operator's own port, or remove it"))
	case t != nil && t.lacksControllers():
		return missing(t.shown()+" has no metrics of reconciles or queues",
			"wait for its controllers to start, which on a standby replica they do not; if they run, only its maintainer can export their work queues' metrics")
	case t != nil && t.err == nil:
		return model.Ability{Name: w.check, Working: true, Why: "at " + t.shown()}
	case t != nil && (svc.given != "" || t.promising()):
		return missing(t.shown()+" "+describe(t.err), s.failureRemedy(svc, t, waitOrGive))
	case announced != 0 && s.op.pid != 0:
		return missing("the operator names port "+strconv.Itoa(announced)+" for this, and is not seen to listen on it", waitOrGive)
	}
	why, remedy := "no port that is known to be the operator's serves this", waitOrGive
	if s.op.pid == 0 {
		why = "the operator's process cannot be seen, and no port that its container names serves this"
	}
	if advice := s.policy.identity.Advise(w.topic, ""); !advice.Applied {
		remedy = advice.Remedy() + "; if it is on already, " + giveURL
	}
	return missing(why, s.ifItCanServe(svc, remedy))
}

// ifItCanServe returns the remedy, unless the operator is known to have no such server.
func (s *search) ifItCanServe(svc *service, remedy string) string {
	w := wordings[svc.use]
	switch absent := s.policy.endpoint(svc.use).Absent || s.policy.identity.NotGo(); {
	case !absent || s.policy.announced(svc.use) != 0:
		return remedy
	case svc.given != "":
		return "remove " + w.flag + ": " + w.absent
	}
	return "none is needed: " + w.absent
}

// failureRemedy is for a likely server that refuses or does not answer.
func (s *search) failureRemedy(svc *service, t *target, waitOrGive string) string {
	w := wordings[svc.use]
	remedy := waitOrGive + "; the sidecar keeps trying"
	if svc.given != "" {
		remedy = "correct " + w.flag + ", or remove it to have the port found; the sidecar keeps trying"
	}
	code, advice := statusCode(t.err), s.policy.identity.Advise(w.topic, "")
	takesToken := t.secure() && s.mayHaveToken(t.port)
	switch {
	case needsPermission(t.err) && takesToken:
		remedy = s.grantRemedy(w, code)
	case !needsPermission(t.err) || code == http.StatusInternalServerError:
	case s.policy.endpoint(svc.use).Off && !advice.Applied:
		remedy = advice.Remedy() // it refuses until it is turned on
	case !s.opts.InPod:
		remedy = "let the operator serve this without authorization: outside a pod there is no token to show"
	default:
		remedy = "give " + w.flag + " the operator's own port, such as the plain one behind kube-rbac-proxy: the token goes only there, and only over HTTPS"
	}
	return s.ifItCanServe(svc, remedy)
}

// grantRemedy is for a server that refuses the token.
func (s *search) grantRemedy(w wording, code int) string {
	account := s.opts.Account
	if _, err := account.Token(); err != nil {
		return serviceaccount.MountRemedy
	}
	if code == http.StatusForbidden {
		return account.GrantInCluster(w.role, "--verb=get --non-resource-url="+w.path) + "  # or: profiler inject " + w.injectFlag
	}
	// The operator checks a token by asking the API server, which needs permissions too.
	return account.GrantInCluster("reviews", "--verb=create --resource=tokenreviews.authentication.k8s.io,subjectaccessreviews.authorization.k8s.io")
}

// describe words a failure the same way each time, and without what the server sent.
func describe(err error) string {
	if code := statusCode(err); code != 0 {
		return fmt.Sprintf("answers %d %s", code, http.StatusText(code))
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && !op.Timeout() {
		return "does not answer: " + op.Err.Error()
	}
	switch {
	case errors.Is(err, errNotAsked), errors.Is(err, context.DeadlineExceeded):
		return "does not answer in time"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "does not speak HTTPS"
	case isRefusal(err):
		return "answers, but has " + err.Error()
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "has a certificate that cannot be verified"
	}
	return "gives an answer that is broken off, too large or malformed"
}

// setCheck spares the other parts a batch at every scan.
func (f *Finder) setCheck(check model.Ability) {
	if f.checks[check.Name] != check {
		f.checks[check.Name] = check
		f.opts.Emit(model.Batch{Abilities: []model.Ability{check}})
	}
}
