package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// maxRules bounds what every log line has to be matched against.
const maxRules = 100

func readConfig(n *yaml.Node) (Config, error) {
	var c Config
	err := mapping(keys{
		"rules": func(n *yaml.Node) error { return readRules(n, &c.Rules) },
		"capture": mapping(keys{
			"rules":       func(n *yaml.Node) error { return readCaptureRules(n, &c.Capture) },
			"cpuDuration": scalar(&c.Capture.CPUDuration, parsePositiveDuration),
		}),
		"findings": func(n *yaml.Node) error { return readFindings(n, &c.Findings) },
		"retention": mapping(keys{
			"maxAge":  scalar(&c.Retention.MaxAge, parsePositiveDuration),
			"maxSize": scalar(&c.Retention.MaxSize, ParseBytes),
		}),
		"metrics": mapping(keys{
			"topObjects": scalar(&c.Metrics.TopObjects, parseCount),
		}),
	})(n)
	if err != nil {
		return Config{}, err
	}
	return c, nil
}

func readRules(n *yaml.Node, rules *[]attribute.Rule) error {
	if n.Kind != yaml.SequenceNode {
		return errorAt(n, `rules must be a list: start each rule with "- "`)
	}
	if len(n.Content) > maxRules {
		return errorAt(n.Content[maxRules], "more than %d rules", maxRules)
	}
	for _, item := range n.Content {
		if isEmpty(item) {
			continue
		}
		var r attribute.Rule
		// Checking the rule after each pattern puts an error on that pattern's line.
		pattern := func(into *string) reader {
			return func(n *yaml.Node) error {
				if err := scalar(into, text)(n); err != nil {
					return err
				}
				if _, err := attribute.NewParser([]attribute.Rule{r}); err != nil {
					return errorAt(n, "%v", err)
				}
				return nil
			}
		}
		err := mapping(keys{
			"name": scalar(&r.Name, text), "group": scalar(&r.Group, text), "kind": scalar(&r.Kind, text),
			"start": pattern(&r.Start), "end": pattern(&r.End), "error": pattern(&r.Error),
			"argv": pattern(&r.Argv), "cwd": pattern(&r.Cwd), "env": pattern(&r.Env),
		})(item)
		if err != nil {
			return err
		}
		if r == (attribute.Rule{Name: r.Name, Group: r.Group, Kind: r.Kind}) {
			return errorAt(item, "the rule has no pattern: give it start, end, error, argv, cwd or env")
		}
		if patterns := []string{r.Argv, r.Cwd, r.Env}; cmp.Or(patterns...) != "" && !slices.ContainsFunc(patterns, namesOwnerOrTask) {
			return errorAt(item, "the rule captures nothing about a child: let argv, cwd or env capture name, uid, id or task, as in (?P<name>\\S+)")
		}
		*rules = append(*rules, r)
	}
	return nil
}

// namesOwnerOrTask takes a pattern that is known to be valid.
func namesOwnerOrTask(pattern string) bool {
	return slices.ContainsFunc(regexp.MustCompile(pattern).SubexpNames(), func(name string) bool {
		return name == "name" || name == "uid" || name == "id" || name == "task"
	})
}

func readCaptureRules(n *yaml.Node, c *Capture) error {
	c.Rules = map[string]CaptureRule{}
	names := keys{}
	for name, units := range CaptureRules {
		names[name] = func(n *yaml.Node) error {
			var r CaptureRule
			err := mapping(keys{
				"enabled":   optional(&r.Enabled, parseSwitch),
				"threshold": optional(&r.Threshold, func(s string) (Quantity, error) { return parseThreshold(s, units) }),
				"hold":      optional(&r.Hold, ParseDuration),
				"cooldown":  optional(&r.Cooldown, ParseDuration),
				"budget":    optional(&r.Budget, parseCount),
			})(n)
			c.Rules[name] = r
			return err
		}
	}
	return mapping(names)(n)
}

func parseThreshold(s string, units []Unit) (Quantity, error) {
	var hints []string
	for _, unit := range units {
		if value, err := unit.parse(s); err == nil && value > 0 {
			return Quantity{value, unit}, nil
		}
		hints = append(hints, unit.hint())
	}
	return Quantity{}, fmt.Errorf("%q is not %s", s, strings.Join(hints, " or "))
}

func parsePositiveDuration(s string) (time.Duration, error) {
	d, err := ParseDuration(s)
	if err == nil && d == 0 {
		err = errors.New("it must be above zero; leave it out for the default")
	}
	return d, err
}
