package export

import (
	"maps"
	"slices"
	"strconv"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// maxActiveFindings is far more than are ever raised at once.
const maxActiveFindings = 1000

// faultMetrics shows what went wrong: restarts, captures, incidents and findings.
type faultMetrics struct {
	active []activeFinding // oldest first
	latest map[string]key  // the lastIncident series of each reason

	starts, captures, incidents counters
	lastIncident, findings      gauges
}

type activeFinding struct {
	id, code, severity, culprit string
	suspected, symptom          bool
}

func newFaultMetrics(r *registry) *faultMetrics {
	m := &faultMetrics{
		latest: map[string]key{},

		starts:    r.counters("operator_starts_total", "Operator processes that the sidecar has seen."),
		captures:  r.counters("captures_total", "Profiles that were fetched, or failed.", "profile", "trigger", "state"),
		incidents: r.counters("incidents_total", "Terminations of the operator or of a child.", "reason"),
		lastIncident: r.gauges("last_incident_timestamp_seconds",
			"When the latest incident of each reason happened.", "reason", "culprit"),
		findings: r.gauges("findings", "Findings that are active.", "code", "severity", "suspected", "symptom", "culprit"),
	}
	m.starts.add(unlabelled, 0)
	for _, reason := range []string{
		model.ReasonOOMKilled, model.ReasonChildOOMKilled, model.ReasonLeaderLost, model.ReasonExited, model.ReasonPodTerminated,
	} {
		m.incidents.add(keyOf(reason), 0)
	}
	for _, trigger := range slices.AppendSeq([]string{model.TriggerBaseline, model.TriggerManual}, maps.Keys(config.CaptureRules)) {
		for _, profile := range []string{model.ProfileHeap, model.ProfileCPU, model.ProfileGoroutine} {
			m.captures.add(keyOf(profile, trigger, model.CaptureDone), 0)
			m.captures.add(keyOf(profile, trigger, model.CaptureFailed), 0)
		}
	}
	return m
}

func (m *faultMetrics) observe(b model.Batch) {
	for _, signal := range b.Signals {
		if signal.Type == model.SignalOperatorStarted {
			m.starts.add(unlabelled, 1)
		}
	}
	for i := range b.Captures {
		if c := &b.Captures[i]; c.State != model.CaptureRunning {
			m.captures.add(keyOf(c.Profile, c.Trigger, c.State), 1)
		}
	}
	for i := range b.Incidents {
		if incident := &b.Incidents[i]; incident.Settled {
			m.countIncident(incident)
		}
	}
	for i := range b.Findings {
		m.track(&b.Findings[i])
	}
	if len(b.Findings) > 0 {
		m.showFindings()
	}
}

func (m *faultMetrics) countIncident(incident *model.Incident) {
	m.incidents.add(keyOf(incident.Reason), 1)
	k := keyOf(incident.Reason, incident.Culprit)
	m.lastIncident.set(k, float64(incident.Time.Unix()))
	if earlier := m.latest[incident.Reason]; earlier != k {
		m.lastIncident.remove(earlier)
	}
	m.latest[incident.Reason] = k
}

func (m *faultMetrics) track(f *model.Finding) {
	finding := activeFinding{f.ID, f.Code, f.Severity, f.Culprit, f.Suspected, f.SymptomOf != ""}
	i := slices.IndexFunc(m.active, func(a activeFinding) bool { return a.id == f.ID })
	switch cleared := !f.Cleared.IsZero(); {
	case i >= 0 && cleared:
		m.active = slices.Delete(m.active, i, i+1)
	case i >= 0:
		m.active[i] = finding
	case !cleared && len(m.active) < maxActiveFindings:
		m.active = append(m.active, finding)
	}
}

// showFindings names the oldest culprits of each code, so that an alert keeps its labels while it fires.
func (m *faultMetrics) showFindings() {
	values, named := map[key]float64{}, map[string]int{}
	for _, f := range m.active {
		if named[f.code]++; named[f.code] > maxCulprits {
			f.culprit = other
		}
		values[keyOf(f.code, f.severity, strconv.FormatBool(f.suspected), strconv.FormatBool(f.symptom), f.culprit)]++
	}
	m.findings.replace(values)
}
