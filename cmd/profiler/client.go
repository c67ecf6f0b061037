package main

import (
	"cmp"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/client"
)

// addClientFlags adds the flags of a command that asks a running profiler. Call the result once they are parsed.
func addClientFlags(cmd *cobra.Command) func() *client.Client {
	url := cmd.Flags().String("url", "", "`address` of the running profiler (default from PROFILER_URL or PROFILER_LISTEN, else http://127.0.0.1:7070)")
	token := cmd.Flags().String("token", "", "its `token`, if it has one (default from PROFILER_TOKEN)")
	return func() *client.Client {
		return client.New(
			cmp.Or(*url, os.Getenv("PROFILER_URL"), dialAddress(cmp.Or(os.Getenv("PROFILER_LISTEN"), "127.0.0.1:7070"))),
			cmp.Or(*token, os.Getenv("PROFILER_TOKEN")))
	}
}

// dialAddress returns where to reach, from the same machine, what listens on an address.
func dialAddress(listen string) string {
	host, port, err := net.SplitHostPort(listen)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return listen
}
