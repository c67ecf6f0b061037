package model

import (
	"cmp"
	"slices"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// BusiestTool names the children that used the most CPU, and gives their cores. The name is empty if there were none.
func (u *Usage) BusiestTool() (name string, cores float64) {
	if len(u.Tools) == 0 || u.Seconds <= 0 {
		return "", 0
	}
	tool := slices.MaxFunc(u.Tools, func(a, b attribute.ToolUsage) int { return cmp.Compare(a.CPUSeconds, b.CPUSeconds) })
	return toolPhrase(tool), tool.CPUSeconds / u.Seconds
}

// CommonestTool names the children of which there are the most. It is empty if there are none.
func (u *Usage) CommonestTool() string {
	if len(u.Tools) == 0 {
		return ""
	}
	return toolPhrase(slices.MaxFunc(u.Tools, func(a, b attribute.ToolUsage) int { return cmp.Compare(a.Processes, b.Processes) }))
}

func toolPhrase(tool attribute.ToolUsage) string {
	if tool.Processes == 0 {
		return "short-lived " + tool.Tool + " processes"
	}
	return Holder{Program: attribute.Program{Tool: tool.Tool}, Count: tool.Processes}.Phrase()
}
