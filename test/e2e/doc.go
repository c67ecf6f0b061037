// Package e2e tests the profiler beside real programs, most of them in a real
// cluster. Run it with "make e2e"; docs/development.md has the details.
package e2e
