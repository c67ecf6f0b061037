package bucket

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"
)

// A Store holds objects by key. Its errors are of the type *Error, and its methods are safe for concurrent use.
type Store interface {
	Put(ctx context.Context, key string, data []byte) error
	Get(ctx context.Context, key string, to io.Writer) error
	// List yields all the objects below a directory, and ends with the first error.
	List(ctx context.Context, dir string) iter.Seq2[Object, error]
	Delete(ctx context.Context, key string) error
}

// An Object is an entry in a listing.
type Object struct {
	Key  string
	Size int64
	// Modified is by the server's clock.
	Modified time.Time
}

// An Error is a failed request, in words that are fit for a log and a recording. Of the server's
// answer it has only the status and the code, since the message can quote a key or a token.
type Error struct {
	Why, Remedy string
	// Status is the HTTP status, or zero if the server gave none.
	Status int
}

func (e *Error) Error() string { return e.Why + "; " + e.Remedy }

// HasStatus reports whether the server answered with that HTTP status.
func HasStatus(err error, status int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == status
}
