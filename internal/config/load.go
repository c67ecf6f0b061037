package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxFileBytes is the most that a ConfigMap can hold.
const maxFileBytes = 1 << 20

// Load reads the config file at path. Without a path, everything keeps its default.
func Load(path string) (Config, error) {
	if path == "" {
		return Config{}, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return Config{}, fmt.Errorf("config: %w", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return Config{}, fmt.Errorf("config: %w", err)
	}
	c, err := Parse(data)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Parse reads a config file's content, YAML or JSON. Its error is one line, and names the line at fault.
func Parse(data []byte) (Config, error) {
	if len(data) > maxFileBytes {
		return Config{}, errors.New("a config file may have at most 1 MiB")
	}
	var settings *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return readConfig(settings)
		case err != nil:
			return Config{}, syntaxError(err, data)
		case isEmpty(document.Content[0]):
		case settings != nil:
			return Config{}, errorAt(document.Content[0], "a second document: put all settings in one")
		default:
			settings = document.Content[0]
		}
	}
}

func syntaxError(err error, data []byte) error {
	message := "not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: ")
	// The parser's own words name none of these causes.
	switch {
	case strings.Contains(message, "unknown escape character"):
		message += " (put a pattern in single quotes)"
	case bytes.Contains(data, []byte("\n\t")):
		message += " (indent with spaces, not tabs)"
	case bytes.ContainsRune(data, '\u00a0'):
		message += " (the file has no-break spaces)"
	}
	return errors.New(message)
}
