package docgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Commands renders a section for each of a program's commands, from its help.
func Commands(root *cobra.Command) string {
	var text strings.Builder
	for _, cmd := range root.Commands() {
		// cobra adds its own two commands only once the program has run.
		if !cmd.IsAvailableCommand() || cmd.Name() == "completion" {
			continue
		}
		fmt.Fprintf(&text, "## %s\n\n%s\n\n```sh\n%s\n", cmd.CommandPath(), cmp.Or(cmd.Long, cmd.Short+"."), strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		for line := range strings.Lines(cmd.Example) {
			text.WriteString(strings.TrimSpace(line) + "\n")
		}
		text.WriteString("```\n\n" + Flags(cmd.LocalFlags()) + "\n")
	}
	return strings.ReplaceAll(text.String(), "\n\n\n", "\n\n")
}

// Flags renders a table of flags, or nothing if there are none.
func Flags(flags *pflag.FlagSet) string {
	table := NewTable("Flag", "Default", "Meaning")
	empty := true
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden || f.Name == "help" {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		var initial string
		if !slices.Contains([]string{"false", "0", "0s", "[]"}, f.DefValue) {
			initial = f.DefValue
		}
		table.Add(Code(name), Code(initial), usage)
		empty = false
	})
	if empty {
		return ""
	}
	return table.String()
}
