package budget

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

type reserver func(context.Context, int64) (func(), error)

// admitted reports whether a reservation is granted while the others are held, and keeps it until the test ends.
func admitted(t *testing.T, reserve reserver, bytes int64) bool {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	release, err := reserve(ctx, bytes)
	if err == nil {
		t.Cleanup(release)
		t.Cleanup(release)
	}
	return err == nil
}

func TestEachShareIsBoundedAndApart(t *testing.T) {
	for range 2 { // the second round finds all given back
		synctest.Test(t, func(t *testing.T) {
			for _, step := range []struct {
				what    string
				reserve reserver
				bytes   int64
				want    bool
			}{
				{"more than the whole budget", Reserve, 1 << 30, true},
				{"more large work", Reserve, Small + 1, false},
				{"a capture that needs more than its share", ReserveUrgent, Urgent + 1, false},
				{"a capture", ReserveUrgent, Urgent, true},
				{"another capture", ReserveUrgent, 1, false},
				{"a query", Reserve, Small, true},
				{"a second query", Reserve, Small, true},
				{"a third query", Reserve, 1, false},
			} {
				if got := admitted(t, step.reserve, step.bytes); got != step.want {
					t.Errorf("%s: admitted is %v, want %v", step.what, got, step.want)
				}
			}
		})
	}
}

func TestALargeCaptureTakesRoomFromOtherWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if !admitted(t, ReserveUrgent, Urgent+Large/2) || !admitted(t, Reserve, Large/2) || admitted(t, Reserve, Small+1) {
			t.Error("want the capture and half of the large share admitted, and no more")
		}
	})
}
