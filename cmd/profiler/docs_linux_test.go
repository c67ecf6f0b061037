package main

import (
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
)

// Only Linux has all the commands.
func TestDocsListEveryCommand(t *testing.T) {
	docgen.Check(t, "docs/commands.md", "commands", docgen.Commands(root))
}
