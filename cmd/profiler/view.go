package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/server"
)

func init() { root.AddCommand(viewCommand()) }

func viewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "view FILE",
		Short:   "Serve the dashboard and the API from a saved recording",
		Long:    "Serve the dashboard and the API from a saved recording, which is never changed." + bucketHelp,
		Example: "  profiler view recording.db",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("view takes one recording, as in: profiler view recording.db")
			}
			return nil
		},
	}
	listen := cmd.Flags().String("listen", "", "`address` of the dashboard (default from PROFILER_LISTEN, else 127.0.0.1:7070 or a free port)")
	token := cmd.Flags().String("token", "", "`token` that every request must have (default from PROFILER_TOKEN)")
	allowRemote := cmd.Flags().Bool("allow-remote", false, "listen beyond loopback without a token")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		recordings := newRecordings(cmd)
		defer recordings.remove()
		recording, err := recordings.open(ctx, args[0])
		if err != nil {
			return err
		}
		defer recording.Close()
		o := server.Options{Recording: recording, Token: cmp.Or(*token, os.Getenv("PROFILER_TOKEN")), AllowRemote: *allowRemote}
		listener, err := listenForView(cmp.Or(*listen, os.Getenv("PROFILER_LISTEN")), o)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Showing %s at http://%s/\n", args[0], dialAddress(listener.Addr().String()))

		s := &http.Server{Handler: server.New(o), ReadHeaderTimeout: 10 * time.Second}
		defer context.AfterFunc(ctx, func() { _ = s.Close() })()
		if err := s.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}
	return cmd
}

func listenForView(addr string, o server.Options) (net.Listener, error) {
	if addr == "" {
		// A port-forward to the live dashboard often holds the usual port.
		if listener, err := net.Listen("tcp", "127.0.0.1:7070"); err == nil {
			return listener, nil
		}
		addr = "127.0.0.1:0"
	}
	if err := server.CheckListen(addr, o.Token, o.AllowRemote); err != nil {
		return nil, err
	}
	return net.Listen("tcp", addr)
}
