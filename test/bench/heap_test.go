package bench

import (
	"cmp"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func fetchProfile(url string) (*profile.Profile, error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return profile.Parse(response.Body)
}

// deepStacks returns the bytes in use, and the 100 of the program's own stacks that hold the largest objects.
func deepStacks(p *profile.Profile) (total int64, largest []string) {
	for _, s := range p.Sample {
		total += s.Value[3]
	}
	own := slices.DeleteFunc(p.Sample, func(s *profile.Sample) bool {
		return len(s.Location) < 60 || s.Location[0].Line[0].Function.Name != "main.descend"
	})
	slices.SortFunc(own, func(a, b *profile.Sample) int { return cmp.Compare(b.Value[3], a.Value[3]) })
	for _, s := range own[:min(len(own), 100)] {
		var stack strings.Builder
		fmt.Fprint(&stack, s.Value)
		for _, l := range s.Location {
			fmt.Fprintf(&stack, " %s:%d", l.Line[0].Function.Name, l.Line[0].Line)
		}
		largest = append(largest, stack.String())
	}
	slices.Sort(largest)
	return total, largest
}

// TestLargeHeapProfile takes a heap profile of 50,000 stacks, none of them empty, from each source.
func TestLargeHeapProfile(t *testing.T) {
	addr := lab.FreeAddr(t)
	operator := lab.Start(t, exec.Command(lab.Operator(t, "deepstacks"), "--pprof-bind-address="+addr))
	var original *profile.Profile
	lab.Eventually(t, lab.Patience, func() (err error) {
		original, err = fetchProfile("http://" + addr + "/debug/pprof/heap")
		return err
	})
	if len(original.Sample) < 50_000 {
		t.Fatalf("the operator has only %d stacks", len(original.Sample))
	}
	wantTotal, wantLargest := deepStacks(original)

	for source, flag := range map[string]string{model.SourcePprof: "--read-memory=false", model.SourceMemory: "--pprof-url=http://" + lab.FreeAddr(t)} {
		t.Run(source, func(t *testing.T) {
			p := lab.StartProfiler(t, "watch", "--pid", fmt.Sprint(operator.PID()), flag)
			capture := lab.Await(p, "captures", lab.Patience, func(c model.Capture) bool {
				return c.Profile == model.ProfileHeap && c.Source == source && c.State == model.CaptureDone
			})
			kept, err := fetchProfile(p.URL + "/api/v1/captures/" + capture.ID + "/pprof")
			if err != nil {
				t.Fatal(err)
			}
			stacks, peak := len(kept.Sample), lab.MiB(t, p.PID(), "VmHWM")-lab.MiB(t, p.PID(), "RssFile")
			total, largest := deepStacks(kept)
			t.Logf("%d stacks hold %d bytes against %d, and the profiler peaked at about %.1f MiB anonymous", stacks, total, wantTotal, peak)
			// The operator's own pprof server holds a few samples more or fewer from one moment to the next.
			if difference := max(total-wantTotal, wantTotal-total); difference > wantTotal/1000 || capture.Total != total {
				t.Errorf("the total is %d, and %d in the summary", total, capture.Total)
			}
			if !slices.Equal(largest, wantLargest) {
				t.Errorf("the largest stacks start with %q, want %q", largest[:1], wantLargest[:1])
			}
			if peak > 32 {
				t.Error("the target is 32 MiB")
			}
		})
	}
}
