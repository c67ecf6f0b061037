package family

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var flagPattern = regexp.MustCompile(`(?:^|[^\w-])--?([a-z][a-z.-]*)`)

func flagsIn(text string) (names []string) {
	for _, m := range flagPattern.FindAllStringSubmatch(text, -1) {
		names = append(names, m[1])
	}
	return names
}

func TestAdviceNamesOnlyWhatTheOperatorHas(t *testing.T) {
	for _, f := range withUnknown() {
		sheet := readSheet(t, f.Name)
		for _, sign := range signs {
			id := Identity{Family: f.Name, MatchedBy: sign, Version: "v99.0.0", Language: f.Language}
			var has, named []string
			if id.Certain() {
				has = sheet.Flags
			}
			for _, topic := range Topics {
				a := id.Advise(topic, "7")
				text := a.Remedy()
				named = append(named, flagsIn(text)...)
				if strings.Contains(text, "{value}") {
					t.Errorf("%s, %s: %q lacks its value", f.Name, topic.Name, text)
				}
				if onLibrary(f, controllerRuntime) {
					continue
				}
				for _, word := range []string{"controller.Options", "cache.Options", "predicate.", "mgr.", "RequeueAfter", "PprofBindAddress"} {
					if strings.Contains(text, word) {
						t.Errorf("%s, %s: %q is advice for controller-runtime", f.Name, topic.Name, text)
					}
				}
			}
			slices.Sort(named)
			if named = slices.Compact(named); !slices.Equal(named, slices.Sorted(slices.Values(has))) {
				t.Errorf("%s by its %s: advice names %q, and it is known to have %q", f.Name, sign, named, has)
			}
		}
	}
}

func onLibrary(f, library *Family) bool {
	return f != nil && (f == library || onLibrary(f.Library, library))
}

func TestAdvise(t *testing.T) {
	const kubebuilt = "sigs.k8s.io/controller-runtime@"
	evidence := func(image string, argv ...string) sheetCase {
		return sheetCase{Evidence: Evidence{Image: image, Argv: argv}}
	}
	library := func(version string, argv ...string) sheetCase {
		return sheetCase{Evidence: Evidence{Argv: argv}, Module: "example.com/widget@v1.0.0", Dependencies: []string{kubebuilt + version}}
	}
	const cnpg, sealed = "cloudnative-pg/cloudnative-pg:1.30.2", "bitnami/sealed-secrets-controller:"
	for name, c := range map[string]struct {
		sheetCase
		topic   *Topic
		want    string
		applied bool
	}{
		"a flag that the author may have dropped": {library("v0.23.0", "/manager"), LogLevel, "raise its log level, if", false},
		"a flag that another implies":             {library("v0.23.0", "/manager", "--zap-encoder", "json"), LogLevel, "add `--zap-log-level=5`", false},
		"a flag that the old SDK named otherwise": {library("v0.6.0", "/manager", "--zap-encoder", "json"), LogLevel, "raise its log level, if", false},
		"a flag that some members lack":           {evidence("upbound/provider-aws-s3:v2.1.0"), Resync, "poll interval to 7, if", false},
		"such a flag in use":                      {evidence("upbound/provider-aws-s3:v2.1.0", "--poll=1m"), Resync, "--poll=7", false},
		"a flag that is in use":                   {evidence("", "/op", "-pprof-bind-address=0"), ServePprof, "add `--pprof-bind-address=127.0.0.1:8082`", false},
		"a switch that is named like a count":     {evidence("", "/op", "--concurrent", "--debug"), Workers, "set its number of workers to 7", false},
		"half of a pair":                          {evidence("", "/op", "--kube-api-qps=5"), ClientRate, "raise its API client's rate", false},
		"code that its library has":               {library("v0.15.0"), ServePprof, "PprofBindAddress", false},
		"code that its library lacks":             {library("v0.14.6"), ServePprof, "serve net/http/pprof", false},
		"a flag that it takes and ignores":        {evidence(cnpg, "controller", "--zap-log-level=5"), LogLevel, "add `--log-level=debug`", false},
		"a flag that is set":                      {evidence(cnpg, "controller", "--log-level", "debug"), LogLevel, "--log-level=debug", true},
		"a switch that is on":                     {evidence(cnpg, "controller", "--pprof-server"), ServePprof, "--pprof-server=true", true},
		"a switch that is off":                    {evidence(cnpg, "controller", "--pprof-server=false"), ServePprof, "--pprof-server=true", false},
		"a default":                               {evidence(sealed + "0.40.0"), LogLevel, "--log-level=INFO", true},
		"a default that is overridden":            {evidence(sealed+"0.40.0", "--log-level=ERROR"), LogLevel, "--log-level=INFO", false},
		"a release that has the flag":             {evidence(sealed + "0.34.0"), ClientRate, "`--kubeclient-qps=7 --kubeclient-burst=7`", false},
		"a release before the flag":               {evidence(sealed + "0.33.1"), ClientRate, "raise its API client's rate", false},
		"an unknown release":                      {evidence(sealed + "latest"), ClientRate, "raise its API client's rate", false},
		"a setting that it is known to lack":      {evidence(sealed + "0.40.0"), Workers, "it has no setting for this (it has one worker)", false},
	} {
		if a := c.detect().Advise(c.topic, "7"); !strings.Contains(a.Remedy(), c.want) || a.Applied != c.applied {
			t.Errorf("%s: got %q, applied: %t; want %q, %t", name, a.Remedy(), a.Applied, c.want, c.applied)
		}
	}
}

// Advice is safe only while it all comes from here.
func TestNoOtherSourceNamesAnOperatorsFlag(t *testing.T) {
	flags := []string{"provider-ttl"}
	for _, topic := range Topics {
		settings := slices.Clone(topic.customary)
		for _, f := range families {
			settings = append(settings, f.Settings[topic])
		}
		for _, s := range settings {
			flags = append(flags, flagsIn(s.Flag)...)
		}
	}
	literal := regexp.MustCompile("\"(?:[^\"\\\\\n]|\\\\.)*\"|`[^`]*`|'[^'\n]*'")
	checked := 0
	for _, dir := range []string{"../../cmd", "../../internal", "../../web/js", "../../deploy/monitoring"} {
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.Contains(path, "testdata") || strings.Contains(path, "_test.") || filepath.Base(filepath.Dir(path)) == "family" {
				return err
			}
			source, err := os.ReadFile(path)
			checked++
			for _, text := range literal.FindAllString(string(source), -1) {
				// A lone word is compared with a command line, and advises nothing.
				if i := slices.IndexFunc(flags, func(flag string) bool {
					return slices.Contains(flagsIn(text), flag) && strings.Contains(text, "--"+flag)
				}); i >= 0 && strings.Contains(text, " ") {
					t.Errorf("%s names --%s: ask the operator's family", path, flags[i])
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if checked < 100 {
		t.Errorf("only %d files were checked", checked)
	}
}
