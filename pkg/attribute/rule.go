package attribute

// A Rule teaches a Parser a new operator. Each pattern is a regular expression whose named
// groups (group, kind, namespace, name, uid, id, task) fill the fields of those names.
type Rule struct {
	// Name is the rule's, for messages. Group and Kind apply where a pattern captures none.
	Name  string `yaml:"name"`
	Group string `yaml:"group"`
	Kind  string `yaml:"kind"`
	// Start, End and Error match log lines.
	Start string `yaml:"start"`
	End   string `yaml:"end"`
	Error string `yaml:"error"`
	// Argv matches the command line joined by spaces, Cwd the working folder, Env one NAME=value.
	Argv string `yaml:"argv"`
	Cwd  string `yaml:"cwd"`
	Env  string `yaml:"env"`
}
