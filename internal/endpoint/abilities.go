package endpoint

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
)

const (
	pprofRemedy = "add --pprof-bind-address=127.0.0.1:8082 (or its own flag for this) to the operator's arguments; " +
		"if it has none, set `PprofBindAddress: \"127.0.0.1:8082\"` in its manager's options"
	metricsRemedy = "add --metrics-bind-address=127.0.0.1:8080 (or its own flag for this) to the operator's arguments"
)

func (s *search) pprofAbility() model.Ability {
	ability := s.ability(&s.profiles, model.AbilityPprof, "--pprof-url", "http://127.0.0.1:PORT", pprofRemedy)
	if !ability.Working && (s.policy.isAnsible() || s.policy.runs("helm-operator") || s.policy.isNotGo()) && s.policy.announced(forPprof) == 0 {
		ability.Remedy = "none is needed: this operator has no pprof server, and all else works without one"
		if s.profiles.given != "" {
			ability.Remedy = "remove --pprof-url: this operator has no pprof server, and all else works without one"
		}
	}
	return ability
}

func (s *search) metricsAbility() model.Ability {
	ability := s.ability(&s.metrics, model.AbilityMetrics, "--operator-metrics-url", "http://127.0.0.1:PORT/metrics", metricsRemedy)
	if s.policy.isNotGo() && strings.HasPrefix(ability.Remedy, metricsRemedy) {
		ability.Remedy = "none is needed: only the metrics of Go's controller libraries are read, and all else works without them"
	}
	if t := s.metrics.best(); t != nil && needsRight(forMetrics, t.err) {
		ability.Remedy = cmp.Or(s.rightsRemedy(t), ability.Remedy)
	}
	return ability
}

// ability says how a search stands. turnOn is the remedy for an operator that has no such server.
func (s *search) ability(svc *service, name, flag, example, turnOn string) model.Ability {
	t, announced := svc.best(), s.policy.announced(svc.use)
	ability := model.Ability{Name: name, Remedy: turnOn + "; or give " + flag + "=" + example}
	switch {
	case svc.refusal != nil:
		ability.Why, ability.Remedy = flag+" is not used: "+svc.refusal.Error(), "give "+flag+"="+example+" with the operator's own port, or remove it"
	case t != nil && t.err == nil:
		return model.Ability{Name: name, Working: true, Why: "at " + t.shown()}
	case t != nil && svc.given != "":
		ability.Why, ability.Remedy = t.shown()+" "+describe(t.err), "correct "+flag+", or remove it to have the port found; the sidecar keeps trying"
	case t != nil && t.promising():
		ability.Why, ability.Remedy = t.shown()+" "+describe(t.err), "wait for the operator to finish starting, or give "+flag+"="+example+"; the sidecar keeps trying"
	case s.op.pid == 0:
		ability.Why = "the operator's process is out of sight, and no port that its container names serves this"
	case announced != 0:
		ability.Why = "the operator names port " + strconv.Itoa(announced) + " for this, and is not seen to listen on it"
		ability.Remedy = "wait for the operator to finish starting, or give " + flag + "=" + example
	default:
		ability.Why = "no port that is known to be the operator's serves this"
	}
	return ability
}

// rightsRemedy is the remedy for metrics that are protected, or empty if that is not the cause.
func (s *search) rightsRemedy(t *target) string {
	account, code := s.opts.Account, statusCode(t.err)
	secure := strings.HasPrefix(t.endpoint.URL, "https:")
	_, errToken := account.Token()
	switch {
	case code == http.StatusInternalServerError && (!secure || !s.mayHaveToken(t.port)):
		return ""
	case !s.opts.InPod:
		return "start the operator with --metrics-secure=false: outside a pod there is no token to show"
	case !secure || !s.mayHaveToken(t.port):
		return "give --operator-metrics-url the operator's own port, such as http://127.0.0.1:8080/metrics behind kube-rbac-proxy: the token goes only there, and only over HTTPS"
	case errToken != nil:
		return serviceaccount.MountRemedy
	case code == http.StatusForbidden:
		return account.GrantInCluster("metrics", "--verb=get --non-resource-url=/metrics") + "  # or: profiler inject --metrics-rbac"
	}
	// The operator checks a token by asking the API server, which needs rights too.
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

// setAbility spares the other parts a batch at every scan.
func (f *Finder) setAbility(ability model.Ability) {
	if f.abilities[ability.Name] != ability {
		f.abilities[ability.Name] = ability
		f.opts.Emit(model.Batch{Abilities: []model.Ability{ability}})
	}
}
