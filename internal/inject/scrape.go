package inject

import (
	"strconv"
	"strings"
)

// The annotations that the Helm charts of Pyroscope (for Grafana Alloy) and of Parca select pods by.
const (
	pyroscopePrefix = "profiles.grafana.com/"
	parcaPrefix     = "parca.dev/"
)

// annotateForScrapers points continuous profilers at the sidecar, except where the pod already directs them.
func (in *injection) annotateForScrapers(j *journal) {
	if !in.ServePprof {
		return
	}
	annotations := in.w.pod.to("metadata", "annotations")
	directs := func(prefix string) bool {
		for key := range in.w.podMetadata("annotations").Fields() {
			if strings.HasPrefix(key, prefix) {
				return true
			}
		}
		return false
	}
	for _, prefix := range []string{pyroscopePrefix + "memory.", pyroscopePrefix + "goroutine.", parcaPrefix} {
		if directs(prefix) {
			in.note("the pod has its own %s* annotations, which stay; the sidecar's profiles are on port %d", prefix, in.metricsPort)
			continue
		}
		j.setDefault(annotations.to(prefix+"scrape"), "true")
		j.setDefault(annotations.to(prefix+"port"), strconv.FormatInt(in.metricsPort, 10))
	}
	for _, unserved := range []string{"cpu.", "block.", "mutex."} {
		if !directs(pyroscopePrefix + unserved) {
			j.setDefault(annotations.to(pyroscopePrefix+unserved+"scrape"), "false")
		}
	}
	if in.w.isSet("hostNetwork") {
		in.note("warning: Pyroscope's chart scrapes only declared ports, and with hostNetwork the sidecar declares none")
	}
}
