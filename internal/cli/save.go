package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/operator-profiler/operator-profiler/internal/client"
)

// SaveLive copies a running profiler's recording.
func SaveLive(ctx context.Context, out io.Writer, c *client.Client, anonymize bool) error {
	body, err := c.Open(ctx, fmt.Sprintf("recording?anonymize=%t", anonymize))
	if err != nil {
		return err
	}
	defer body.Close()
	const magic = "SQLite format 3"
	in := bufio.NewReader(body)
	if start, _ := in.Peek(len(magic)); string(start) != magic {
		return errors.New("the answer is not a recording: is --url the profiler's dashboard port?")
	}
	if _, err := io.Copy(out, in); err != nil {
		return fmt.Errorf("the copy is incomplete: %w", err)
	}
	return nil
}
