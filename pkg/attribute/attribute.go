// Package attribute turns process samples and log lines into reconciles and CPU
// accounts in which every bit of an operator's CPU time is counted exactly once.
//
// It does no I/O, reads no clock and starts no goroutine, so a trace of its
// inputs replays to the same result. A [Parser] reduces raw text to an allowlist
// of fields; an [Engine] joins them. No raw text reaches an output.
package attribute
