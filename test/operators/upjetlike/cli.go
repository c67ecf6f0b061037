package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	providerSource = "registry.terraform.io/hashicorp/time"
	// magicCookie is what every Terraform plugin demands of whoever starts it.
	magicCookie = "TF_PLUGIN_MAGIC_COOKIE=d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"
)

// A cli runs OpenTofu.
type cli struct {
	env      []string
	provider *exec.Cmd
}

func newCLI(ctx context.Context) (*cli, error) {
	if _, err := exec.LookPath("tofu"); err != nil {
		return nil, err
	}
	c := &cli{env: append(os.Environ(), "CLOUD_REGION="+*secret)}
	if *provider == "" {
		return c, nil
	}
	return c, c.shareProvider(ctx)
}

// shareProvider starts the plugin, and has every command attach to it instead of starting its own.
func (c *cli) shareProvider(ctx context.Context) error {
	c.provider = exec.CommandContext(ctx, *provider)
	c.provider.Env = append(os.Environ(), magicCookie)
	stdout, err := c.provider.StdoutPipe()
	if err != nil {
		return err
	}
	if err := c.provider.Start(); err != nil {
		return err
	}
	// The handshake is 1|5|unix|/tmp/plugin123|grpc|.
	handshake, _ := bufio.NewReader(stdout).ReadString('\n')
	parts := strings.Split(handshake, "|")
	if len(parts) < 5 {
		c.close()
		return fmt.Errorf("%s gave the handshake %q", *provider, handshake)
	}
	// As in upjet, the Pid is the operator's.
	c.env = append(c.env, fmt.Sprintf(
		`TF_REATTACH_PROVIDERS={%q:{"Protocol":"grpc","ProtocolVersion":%s,"Pid":%d,"Test":true,"Addr":{"Network":"unix","String":%q}}}`,
		providerSource, parts[1], os.Getpid(), parts[3]))
	return nil
}

func (c *cli) close() {
	if c.provider != nil {
		_ = c.provider.Process.Kill() // it may have ended with the context
		_ = c.provider.Wait()
	}
}

func (c *cli) run(ctx context.Context, w *workspace, operation string, args []string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "tofu", args...)
	cmd.Dir, cmd.Env = w.dir, c.env
	start := time.Now()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || *truthFile == "" {
		return out, err
	}
	return out, errors.Join(err, appendTruth(map[string]any{
		"name": w.name, "uid": w.uid, "phase": strings.TrimSuffix(operation, " async"), "failed": err != nil,
		"start": start, "end": time.Now(),
		"cpu_seconds": (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
	}))
}

func appendTruth(command map[string]any) error {
	f, err := os.OpenFile(*truthFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(command), f.Close())
}
