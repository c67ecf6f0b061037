package main

import "github.com/operator-profiler/operator-profiler/internal/cli"

// version is set by the linker for a release.
var version string

func init() { version = cli.AddVersion(root, version) }
