package attribute

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestStartsAndErrorsCanArriveOutOfOrder(t *testing.T) {
	// Each word is a line of sealed-secrets, which logs its errors to stderr: what it says, and the millisecond of its stamp.
	messages := map[byte]string{
		's': "level=INFO msg=Updating", 'e': `level=ERROR msg="Error updating, will retry"`, 'g': `level=ERROR msg="Error updating, giving up"`,
	}
	for name, lines := range map[string]string{
		"in order":         "s100 e100 s100 e101 s110 e111 s130 e131 s170 e171 s250 g251",
		"as it was logged": "s124 e335 e343 s343 s361 e361 s382 e383 s423 e423 g505 s505",
		"errors ahead":     "e101 s100 e111 e121 s110 s120 e131 s130 s170 e171 g251 s250",
		"starts ahead":     "s100 s110 e101 e111 s130 s150 s170 e131 e151 e171 s250 g251",
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			for line := range strings.FieldsSeq(lines) {
				s.pass(10 * ms)
				text := fmt.Sprintf("time=2026-01-02T03:04:04.%sZ %s key=a/garbled", line[1:], messages[line[0]])
				if line[0] != 's' {
					text += ` error="no key could decrypt secret (password)"`
				}
				s.log(s.now.Add(-ms).Format(time.RFC3339Nano) + " stdout F " + text)
			}
			runs := s.finish()
			if len(runs) != 6 || slices.ContainsFunc(runs, func(r Reconcile) bool { return r.ErrorClass != ErrorDecryption || r.End.Before(r.Start) }) {
				t.Errorf("got %q", brief(runs))
			}
		})
	}
}
