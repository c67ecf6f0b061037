package kube

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/operator-profiler/operator-profiler/internal/human"
)

const pollInterval = 500 * time.Millisecond

// Await calls check until it returns something other than a NotReadyError, and passes each new reason to progress.
// Once the API server has answered, it outlasts a failure to reach it. At the timeout it returns the last reason.
func Await(ctx context.Context, timeout time.Duration, progress func(why string), check func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for why := ""; ; {
		err := check(limited)
		notReady, waiting := errors.AsType[NotReadyError](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case limited.Err() != nil && why != "":
			return fmt.Errorf("gave up after %s: %s", human.Duration(timeout), why)
		case waiting && notReady.Why != why:
			why = notReady.Why
			progress(why)
		case !waiting && (why == "" || !IsTransient(err)):
			return err
		}
		select {
		case <-limited.Done():
		case <-time.After(pollInterval):
		}
	}
}

// IsTransient reports whether the API server may answer the same request later.
func IsTransient(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable || apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err) || apierrors.IsTooManyRequests(err)
}
