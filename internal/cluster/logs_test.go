package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// lost returns the numbers of the lines that have not arrived, and fails the test if any came twice or out of order.
func (r *rig) lost() (lost []int) {
	r.t.Helper()
	pass(5 * time.Minute)
	next := 0
	for _, text := range append(slices.Clone(r.seen().lines), strconv.Itoa(len(r.written))) {
		n, err := strconv.Atoi(text)
		if err != nil || n < next {
			r.t.Fatalf("got line %q, want %d", text, next)
		}
		for ; next < n; next++ {
			lost = append(lost, next)
		}
		next++
	}
	return lost
}

func (r *rig) wantWhole() {
	r.t.Helper()
	if lost, gaps := r.lost(), r.seen().gaps; len(lost) > 0 || len(gaps) > 0 {
		r.t.Errorf("lost lines %v, recorded gaps %v; want neither", lost, gaps)
	}
}

func (r *rig) wantLossesInGaps() (lost []int) {
	r.t.Helper()
	lost = r.lost()
	for _, n := range lost {
		if !slices.ContainsFunc(r.seen().gaps, func(gap model.Signal) bool {
			before := gap.Time.Sub(r.written[n]).Seconds()
			return gap.Type == model.SignalLogGap && before >= 0 && before <= gap.Seconds
		}) {
			r.t.Fatalf("line %d of %v was lost outside the gaps %v", n, r.written[n], r.seen().gaps)
		}
	}
	return lost
}

// restart replaces the container, and tells the sidecar as its sampler would.
func (r *rig) restart(backOff time.Duration) {
	r.api.exit()
	r.Refresh()
	pass(backOff)
	r.api.start()
	r.Refresh()
}

func TestLinesArriveOnce(t *testing.T) {
	for name, happen := range map[string]func(*rig){
		"rotation":                func(r *rig) { r.api.rotate() },
		"a cut stream":            func(r *rig) { r.api.cut() },
		"a stream that goes deaf": func(r *rig) { r.api.deafen() },
		"rotation, and then a long silence": func(r *rig) {
			r.api.rotate()
			pass(3 * time.Hour)
		},
		"restarts": func(r *rig) {
			for _, backOff := range []time.Duration{time.Second, 10 * time.Second, 5 * time.Minute} {
				r.restart(backOff)
				r.write(300)
			}
		},
		"a crash loop of containers that hardly live": func(r *rig) {
			for i := range 5 {
				r.restart(time.Duration(1+10*i) * time.Second)
				r.write(3)
			}
		},
		"a dead container that is removed as the next starts": func(r *rig) {
			r.api.exit()
			pass(10 * time.Second)
			r.api.do(func() { r.api.last().removed = true })
			r.api.start()
			r.Refresh()
		},
		"a restart that nothing tells of": func(r *rig) {
			r.api.exit()
			pass(time.Minute)
			r.api.start()
		},
		"an outage": func(r *rig) {
			r.api.setDown(true)
			r.write(3000)
			r.api.setDown(false)
		},
		"a restart during an outage": func(r *rig) {
			r.api.setDown(true)
			r.write(200)
			r.restart(time.Second)
			r.write(200)
			r.api.setDown(false)
		},
		"a restart of the sidecar": func(r *rig) {
			r.stop()
			r.write(2000)
			r.run()
		},
		"a cut among equal stamps": func(r *rig) {
			for stamp, i := time.Now(), 0; i < 9; i++ {
				r.writeAt(stamp)
				if pass(time.Second); i%3 == 0 {
					r.api.cut()
				}
			}
		},
		"a cut between stdout and stderr, whose stamps cross": func(r *rig) {
			now := time.Now()
			r.writeAt(now)
			r.writeAt(now.Add(-2 * time.Millisecond))
			pass(0)
			r.api.cut()
			r.writeAt(now.Add(-time.Millisecond))
		},
		"a clock that is set back": func(r *rig) {
			r.writeAt(time.Now().Add(time.Hour))
			r.write(10)
			r.restart(time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(_ *testing.T, r *rig) {
				r.run()
				pass(2 * time.Minute) // the image is being pulled
				r.api.start()
				r.Refresh()
				r.write(500)
				happen(r)
				r.write(500)
				r.wantWhole()
				r.wantAbility(model.AbilityLogs, true, "")
			})
		})
	}
}

func TestRotationUnseenIsAGap(t *testing.T) {
	for name, before := range map[string]func(*rig){
		"of the same container": func(*rig) {},
		"of a new container":    func(r *rig) { r.restart(time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.api.start()
				r.run()
				r.write(500)
				r.api.setDown(true)
				before(r)
				r.write(1000)
				r.api.rotate()
				r.write(100)
				r.api.setDown(false)
				lost, gaps := r.wantLossesInGaps(), r.seen().gaps
				if len(lost) != 1000 || len(gaps) != 1 || gaps[0].Seconds > 11.1 || r.seen().drops["log_gap"] != 1 {
					t.Errorf("lost %d lines in %v, want the 1000 of one gap of 10 s", len(lost), gaps)
				}
			})
		})
	}
}

func TestRandomFaultsRepeatNothingAndHideNoLoss(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			withRig(t, func(_ *testing.T, r *rig) {
				random := rand.New(rand.NewPCG(seed, 0))
				r.api.start()
				r.run()
				r.write(200)
				for range 15 {
					switch random.IntN(5) {
					case 0:
						r.api.cut()
					case 1:
						r.api.setDown(random.IntN(2) == 0)
					case 2:
						r.restart(time.Duration(1+random.IntN(20)) * time.Second)
					case 3:
						pass(10 * time.Second) // kubelet looks at a log's size that often
						r.api.rotate()
					case 4:
						r.stop()
						r.write(random.IntN(10))
						r.run()
					}
					r.write(1 + random.IntN(20))
					pass(time.Duration(random.IntN(2000)) * time.Millisecond)
				}
				r.api.setDown(false)
				r.wantLossesInGaps()
			})
		})
	}
}

func TestHistoryIsNotReplayed(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.api.start()
		r.api.logAt(time.Now(), "an hour old")
		pass(time.Hour)
		r.write(10)
		r.run()
		r.write(10)
		r.wantWhole()
	})
}

func TestCursorIsSavedOnlyWhenItMoves(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.api.start()
		r.run()
		r.write(300)
		tick := model.Batch{Usage: &model.Usage{}}
		r.Observe(tick)
		if r.seen().state[cursorKey] == nil {
			t.Fatal("the cursor was not saved")
		}
		r.record(func(o *output) { clear(o.state) })
		if r.Observe(tick); len(r.seen().state) > 0 {
			t.Error("the cursor was saved again")
		}
	})
}

func TestBackOffDoesNotSpin(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.api.start()
		r.run()
		r.Refresh()
		r.write(500)
		died := time.Now()
		r.api.exit()
		r.Refresh()
		pass(5 * time.Minute)
		if all, late := r.api.requestsSince(died, ""), r.api.requestsSince(died.Add(time.Minute), ""); len(all) > 25 || len(late) > 4 {
			t.Errorf("%d requests in a back-off of 5 minutes, %d after its first; want at most 25 and 4", len(all), len(late))
		}
	})
}
