package inject

import (
	"fmt"
	"io"
	"os"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

const (
	maxManifestsSize = 64 << 20
	maxConfigMapSize = 1 << 20
)

// ReadInput reads manifests from a file, or from stdin if its name is empty or "-".
func ReadInput(file string, stdin io.Reader) ([]byte, error) {
	if file != "" && file != "-" {
		return readFileUpTo(file, maxManifestsSize)
	}
	return readUpTo(stdin, "the input", maxManifestsSize)
}

// ReadConfig fills Config from ConfigFile. It checks the file now, since in a pod a bad one is merely ignored.
func (o *Options) ReadConfig() (err error) {
	if o.ConfigFile == "" {
		return nil
	}
	if o.Config, err = readFileUpTo(o.ConfigFile, maxConfigMapSize); err != nil {
		return err
	}
	if _, err := config.Parse([]byte(manifest.Decode(o.Config))); err != nil {
		return fmt.Errorf("%s: %w", o.ConfigFile, err)
	}
	return nil
}

func readFileUpTo(name string, limit int) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readUpTo(file, name, limit)
}

func readUpTo(r io.Reader, name string, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, limit>>20)
	}
	return data, err
}
