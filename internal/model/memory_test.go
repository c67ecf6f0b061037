package model

import (
	"slices"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func TestCulprit(t *testing.T) {
	some := func(n int, mebibytes int64, p attribute.Process) []attribute.Process {
		p.MemoryBytes = mebibytes << 20
		return slices.Repeat([]attribute.Process{p}, n)
	}
	tool := func(tool, detail, version string) attribute.Process {
		return attribute.Process{Program: attribute.Program{Tool: tool, Detail: detail, Version: version}}
	}
	own := attribute.Process{Account: attribute.AccountOperator}
	leaked := tool("ansible-turbo-server", "", "")
	leaked.Helper = attribute.HelperLeaked

	for want, test := range map[string]struct {
		processes []attribute.Process
		container int64
	}{
		"the operator's own process: 128 MiB": {some(1, 140, own), 128},
		"3 ansible-module processes: 180 MiB": {slices.Concat(
			some(1, 70, own), some(2, 60, tool("ansible-module", "k8s", "")), some(1, 60, tool("ansible-module", "uri", "")),
		), 250},
		"12 terraform-provider aws 5.1.0 processes: 1.5 GiB": {slices.Concat(
			some(12, 130, tool("terraform-provider", "aws", "5.1.0")), some(2, 130, tool("terraform-provider", "aws", "4.0.0")),
		), 1900},
		"4 leaked turbo servers: 212 MiB": {slices.Concat(some(4, 53, leaked), some(4, 63, tool("ansible-module", "", ""))), 500},
		Unseen + ": 460 MiB":              {some(1, 40, own), 500},
	} {
		name, bytes := SplitMemory(ProcessTable{Processes: test.processes}, &Container{MemoryBytes: test.container << 20}).Culprit()
		if got := name + ": " + human.Bytes(bytes); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
