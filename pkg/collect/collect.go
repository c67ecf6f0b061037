// Package collect reads what is outside the profiler into plain values: an
// operator's processes and cgroup, its log lines, its pod's status and its own
// metrics. It only reads, and it draws no conclusions; package attribute does.
//
// Command lines, environments and log lines can hold secrets. They pass through
// this package whole, and must not be stored or shown.
package collect
