package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// The kubectl plugin runs these commands in ephemeral containers, whose image has no other program.
func init() {
	root.AddCommand(&cobra.Command{
		Use:    "identify CONTAINER-ID FILE",
		Short:  "Write the UID and GID of another container of this pod to a file",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE:   func(_ *cobra.Command, args []string) error { return identify(args[0], args[1]) },
	}, &cobra.Command{
		Use:    "stop",
		Short:  "Stop the profiler of this container",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(*cobra.Command, []string) error { return stopWatching() },
	})
}

// identify serves runtimes that leave a container's user out of the pod's status.
func identify(containerID, file string) error {
	procs, err := procfs.AllProcs()
	if err != nil {
		return err
	}
	sort.Sort(procs) // the container's first process has the lowest PID
	for _, p := range procs {
		cgroups, _ := p.Cgroups() // a process may have ended
		if !slices.ContainsFunc(cgroups, func(c procfs.Cgroup) bool { return strings.Contains(c.Path, containerID) }) {
			continue
		}
		status, err := p.NewStatus()
		if err != nil {
			return err
		}
		return os.WriteFile(file, fmt.Appendf(nil, "%d:%d", status.UIDs[0], status.GIDs[0]), 0o644)
	}
	return fmt.Errorf("no process belongs to container %s", containerID)
}

// stopWatching is the only way to end an ephemeral container, which Kubernetes cannot remove.
func stopWatching() error {
	if !collect.SharesPod() {
		return errors.New("stop is for kubectl profiler detach, in a pod")
	}
	procs, err := procfs.AllProcs()
	if err != nil {
		return err
	}
	own, err := os.Readlink("/proc/self/ns/mnt")
	if err != nil {
		return err
	}
	for _, p := range procs {
		mounts, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", p.PID)) // those of other containers may be closed to us
		if argv, _ := p.CmdLine(); mounts == own && len(argv) > 1 && argv[0] == os.Args[0] && argv[1] == "watch" {
			return syscall.Kill(p.PID, syscall.SIGINT)
		}
	}
	return errors.New("no profiler runs in this container")
}
