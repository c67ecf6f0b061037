package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// IsOtherRuntime tells whether a program, such as "python3.12", runs operators that are not written in Go.
func IsOtherRuntime(program string) bool {
	others := []string{"kopf", "python", "platform-python", "java", "node", "nodejs", "dotnet", "ruby", "perl"}
	return slices.Contains(others, strings.TrimRight(program, "0123456789."))
}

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
