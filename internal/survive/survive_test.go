package survive

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

func TestPartStartsAgainEverLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var starts []float64
		var counted int64
		Run(t.Context(), func(b model.Batch) { counted += b.Drops["internal_error"] }, func(context.Context) {
			if starts = append(starts, time.Since(began).Seconds()); len(starts) < 4 {
				panic("a bug")
			}
		})
		if !slices.Equal(starts, []float64{0, 1, 3, 7}) || counted != 3 {
			t.Errorf("it started at %v s, and counted %d errors", starts, counted)
		}
	})
}
