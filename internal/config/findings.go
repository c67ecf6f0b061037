package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// maxSilences bounds one finding's, since they are recorded with every status.
const maxSilences = 100

// A Threshold is a level of one finding that the config file can change.
type Threshold struct {
	Code, Name string
	Default    Quantity
}

var thresholds []*Threshold

// DefineThreshold makes findings.CODE.NAME a key of the config file. As with a flag,
// the package that uses the value defines it, in a package-level variable.
func DefineThreshold(code, name string, value Quantity) *Threshold {
	t := &Threshold{code, name, value}
	thresholds = append(thresholds, t)
	return t
}

// Thresholds returns those that are defined.
func Thresholds() []*Threshold { return thresholds }

func readFindings(n *yaml.Node, all *map[string]model.FindingSettings) error {
	*all = map[string]model.FindingSettings{}
	codes := keys{}
	for _, t := range thresholds {
		codes[t.Code] = func(n *yaml.Node) error {
			settings, err := readFinding(n, t.Code)
			(*all)[t.Code] = settings
			return err
		}
	}
	return mapping(codes)(n)
}

func readFinding(n *yaml.Node, code string) (model.FindingSettings, error) {
	s, enabled := model.FindingSettings{Thresholds: map[string]float64{}}, true
	known := keys{
		"enabled": scalar(&enabled, parseSwitch),
		"silence": func(n *yaml.Node) error { return readSilences(n, &s.Silences) },
	}
	for _, t := range thresholds {
		if t.Code != code {
			continue
		}
		known[t.Name] = func(n *yaml.Node) error {
			var q Quantity
			err := scalar(&q, func(s string) (Quantity, error) { return parseThreshold(s, []Unit{t.Default.Unit}) })(n)
			s.Thresholds[t.Name] = q.Value
			return err
		}
	}
	err := mapping(known)(n)
	s.Off = !enabled
	return s, err
}

func readSilences(n *yaml.Node, silences *[]model.Silence) error {
	if n.Kind != yaml.SequenceNode {
		return errorAt(n, `silence must be a list: start each entry with "- ", as in "- kind: Widget"`)
	}
	if len(n.Content) > maxSilences {
		return errorAt(n.Content[maxSilences], "more than %d entries: silence their kind or namespace", maxSilences)
	}
	for _, item := range n.Content {
		if isEmpty(item) {
			continue
		}
		var s model.Silence
		err := mapping(keys{
			"group": scalar(&s.Group, parseName), "kind": scalar(&s.Kind, parseName),
			"namespace": scalar(&s.Namespace, parseName), "name": scalar(&s.Name, parseName),
			"controller": scalar(&s.Controller, text),
		})(item)
		if err != nil {
			return err
		}
		if s == (model.Silence{}) {
			return errorAt(item, "the entry names nothing: give it group, kind, namespace, name or controller, or set enabled: false")
		}
		*silences = append(*silences, s)
	}
	return nil
}

var namePattern = regexp.MustCompile(`^(\w([-\w.:@]*\w)?)?$`)

// parseName refuses what could never match, and so would silence nothing without a word.
func parseName(s string) (string, error) {
	switch s = strings.TrimSpace(s); {
	case strings.ContainsAny(s, "*?"):
		return "", errors.New("there are no wildcards: leave a key out to match all")
	case !namePattern.MatchString(s):
		return "", fmt.Errorf("%.80q is not one name: give group, kind, namespace and name apart, as Kubernetes spells them", s)
	}
	return s, nil
}
