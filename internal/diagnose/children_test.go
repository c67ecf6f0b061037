package diagnose

import (
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// playbooks has Widgets and Gadgets share the CPU, with that many of each in flight.
func playbooks(perKind int, cores float64) func(int, *model.Usage) {
	return func(_ int, u *model.Usage) {
		u.InFlight, u.CPUSeconds.Reconciles = 2*perKind, cores
		u.Kinds = []attribute.KindUsage{
			{Kind: "Widget", CPUSeconds: 0.6 * cores, InFlight: perKind}, {Kind: "Gadget", CPUSeconds: 0.4 * cores, InFlight: perKind},
		}
		u.Tools = []attribute.ToolUsage{{Tool: "ansible-playbook", CPUSeconds: cores}}
	}
}

func TestCPUSaturation(t *testing.T) {
	t.Run("more workers than cores", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(35, playbooks(4, 1.98))
		s.want(want{code: codeCPUSaturation, culprit: "Widget and Gadget reconciles", mentions: []string{
			"8 reconciles", "child processes use 99%", "--max-concurrent-reconciles=1 (the limit is per kind, and 2 kinds", "limits.cpu: 8",
		}})
	})
	t.Run("a node without a limit", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.cores, s.memory = 0, 0
		s.play(35, playbooks(20, 7.5))
		s.want(want{code: codeCPUSaturation, culprit: "Widget and Gadget reconciles", mentions: []string{"the node's 8 cores", "reconciles=4"}})
	})
	t.Run("as many as cores", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(90, playbooks(1, 1.98))
		s.wantNone()
	})
	t.Run("many that mostly wait", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(90, playbooks(4, 1.2))
		s.wantNone()
	})
	t.Run("crowded out by the rest of the node", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.processes(copies(4, attribute.Process{WaitingFor: attribute.WaitingForCPU})...)
		s.play(35, playbooks(2, 0.2))
		s.want(want{code: codeCPUSaturation, culprit: "Widget and Gadget reconciles", mentions: []string{"4 processes were ready to run", "requests.cpu: 4"}})
	})
	t.Run("a burst", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(60, nil)
		s.play(15, playbooks(4, 1.98))
		s.wantNone()
	})

	throttled := func(_ int, u *model.Usage) { u.CPUSeconds.Operator, u.Container.ThrottledPeriods = 0.1, 9 }
	t.Run("the Go process", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.cores = 0.1
		s.metrics = func(int) collect.OperatorMetrics {
			return oneController(collect.ControllerMetrics{ActiveWorkers: 1, QueueDepth: 2})
		}
		s.play(35, throttled)
		s.wantNone()
		s.play(60, throttled)
		s.wantNoWarning()
		s.play(40, throttled)
		s.want(want{code: codeCPUSaturation, culprit: theOperator, suspected: true, mentions: []string{"PprofBindAddress"}})
		s.capture(model.Capture{
			Profile: model.ProfileCPU, Total: 100,
			Top: []model.Share{{Name: "main.render", Value: 70}}, Reconcilers: []model.Share{{Name: "main.(*R).Reconcile", Value: 90}},
		})
		s.want(want{code: codeCPUSaturation, culprit: "main.(*R).Reconcile", mentions: []string{"main.render takes 70%"}})
	})
	t.Run("the Go process, with fewer workers than cores", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.cores = 4
		s.metrics = func(int) collect.OperatorMetrics {
			return oneController(collect.ControllerMetrics{ActiveWorkers: 2, QueueDepth: 9})
		}
		s.play(135, func(_ int, u *model.Usage) { u.CPUSeconds.Operator, u.Container.ThrottledPeriods = 4, 9 })
		s.want(want{code: codeCPUSaturation, culprit: theOperator, suspected: true, mentions: []string{"needs more CPU than the limit of 4 cores", "limits.cpu: 8"}})
	})
	t.Run("the Go process, in bursts", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.cores = 0.1
		s.play(135, func(_ int, u *model.Usage) { u.CPUSeconds.Operator, u.Container.ThrottledPeriods = 0.044, 6 })
		s.want(want{code: codeCPUSaturation, culprit: theOperator, suspected: true, severity: model.SeverityInfo, mentions: []string{"although it averages 0.044 cores"}})
	})
	t.Run("playbooks that run Terraform", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(35, both(playbooks(4, 1.98), func(_ int, u *model.Usage) { u.Tools = append(u.Tools, attribute.ToolUsage{Tool: "terraform"}) }))
		s.want(want{code: codeCPUSaturation, culprit: "Widget and Gadget reconciles", mentions: []string{"--max-concurrent-reconciles=1"}})
	})
	t.Run("a lost lease", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.cores = 0.1
		s.play(20, throttled)
		s.terminate(model.Incident{Reason: model.ReasonLeaderLost})
		s.startOperator()
		s.play(5, nil)
		s.want(want{code: codeCPUSaturation, culprit: theOperator, suspected: true, severity: model.SeverityCritical, mentions: []string{"lease", "90% of the CPU periods"}})
	})
	t.Run("a lease lost with CPU to spare", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(20, nil)
		s.terminate(model.Incident{Reason: model.ReasonLeaderLost})
		s.wantNone()
	})
}

var awsPlugin = attribute.Program{Tool: "terraform-provider", Detail: "aws", Version: "4.56.0"}

// plugins runs n plugins of 130 MiB for ten seconds.
func (s *scenario) plugins(n int) {
	s.processes(copies(n, attribute.Process{Program: awsPlugin, Account: attribute.AccountReconciles, MemoryBytes: 130 * mib})...)
	s.play(10, func(_ int, u *model.Usage) {
		u.InFlight, u.MemoryBytes.Reconciles = n, int64(n)*130*mib
		u.Tools = []attribute.ToolUsage{{Tool: awsPlugin.Tool, Processes: n, MemoryBytes: u.MemoryBytes.Reconciles}}
	})
	s.processes()
}

func TestChildMemory(t *testing.T) {
	const culprit = "terraform-provider aws 4.56.0"
	t.Run("near the limit, and then with the remedy", func(t *testing.T) {
		s := newScenario(t, "provider")
		s.memory = 1024 * mib
		s.plugins(7)
		s.play(10, nil)
		s.want(want{code: codeChildMemory, culprit: culprit, mentions: []string{"7 × 130 MiB = 910 MiB", "--max-reconcile-rate=4", "memory: 1600Mi"}})
		s.startSidecar("provider")
		s.plugins(4)
		s.wantNone()
	})
	t.Run("under an operator that is no Crossplane provider", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.memory = 1024 * mib
		s.metrics = func(int) collect.OperatorMetrics { return oneController(collect.ControllerMetrics{}) }
		s.plugins(7)
		s.play(10, nil)
		s.want(want{code: codeChildMemory, culprit: culprit, mentions: []string{"MaxConcurrentReconciles: 4"}})
	})
	t.Run("well under the limit", func(t *testing.T) {
		s := newScenario(t, "provider")
		s.memory = 1024 * mib
		s.plugins(5)
		s.wantNone()
	})
	t.Run("no limit", func(t *testing.T) {
		s := newScenario(t, "provider")
		s.memory = 0
		s.plugins(60)
		s.want(want{code: codeChildMemory, culprit: culprit, mentions: []string{"the node's 16 GiB", "--max-reconcile-rate=18", "evicts"}})
	})
	t.Run("one that is too big", func(t *testing.T) {
		s := newScenario(t, "provider")
		s.memory = 180 * mib
		s.plugins(1)
		s.want(want{code: codeChildMemory, culprit: culprit, mentions: []string{"One reconcile alone", "288Mi"}})
	})
	t.Run("a kill between two samples", func(t *testing.T) {
		s := newScenario(t, "provider")
		s.play(3, nil)
		running := copies(4, attribute.Process{Account: attribute.AccountReconciles})
		for i := range running {
			running[i].Reconcile = s.id()
		}
		s.terminate(model.Incident{Reason: model.ReasonOOMKilled, Processes: running, Memory: model.MemorySplit{
			TotalBytes: 512 * mib, OperatorBytes: 32 * mib, Children: []model.Holder{{Program: awsPlugin, Count: 4, Bytes: 480 * mib}},
		}})
		s.startOperator()
		s.want(want{code: codeChildMemory, culprit: culprit, severity: model.SeverityCritical, mentions: []string{"--max-reconcile-rate=2", "incidents/"}})
	})
}

func TestLeakedHelper(t *testing.T) {
	turbo := func(s *scenario, n int, state attribute.HelperState) {
		s.processes(copies(n, attribute.Process{
			Program: attribute.Program{Tool: "ansible-turbo-server"}, Account: attribute.AccountShared,
			Helper: state, Object: widget(1), Start: s.now, MemoryBytes: 53 * mib,
		})...)
	}
	t.Run("they fill the limit, and the other children are not blamed", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		turbo(s, 7, attribute.HelperLeaked)
		s.play(30, func(_ int, u *model.Usage) {
			u.Helpers, u.LeakedHelpers, u.MemoryBytes.Shared, u.MemoryBytes.Reconciles = 7, 7, 371*mib, 100*mib
		})
		s.want(want{code: codeLeakedHelper, culprit: "ansible-turbo-server", severity: model.SeverityCritical, mentions: []string{
			"7 × 53 MiB = 371 MiB", "Widget shop/w1", "ENABLE_TURBO_MODE", "Do not send them SIGTERM",
		}})
	})
	t.Run("a live one", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		turbo(s, 1, attribute.HelperLive)
		s.play(200, nil)
		s.wantNone()
	})
}

func TestZombies(t *testing.T) {
	dead := func(s *scenario, n int) {
		s.processes(copies(n, attribute.Process{Program: attribute.Program{Tool: "git"}, Zombie: true, Start: s.now})...)
	}
	t.Run("never reaped", func(t *testing.T) {
		s := newScenario(t, "manager")
		dead(s, 12)
		s.play(5, nil)
		s.wantNone()
		s.play(20, nil)
		s.want(want{code: codeZombies, culprit: "git under manager (PID 7)", mentions: []string{"12 × git"}})
	})
	t.Run("a few", func(t *testing.T) {
		s := newScenario(t, "manager")
		dead(s, 4)
		s.play(60, nil)
		s.wantNone()
	})
}

func TestStuckReconcile(t *testing.T) {
	hang := func(s *scenario, result attribute.Result) (playbook, leaf attribute.Process) {
		id := s.reconcile(attribute.Reconcile{Object: widget(1), Result: result, CPUSeconds: 1}, 0)
		playbook = attribute.Process{PID: 20, PPID: 7, Account: attribute.AccountReconciles, Reconcile: id, Object: widget(1), Start: s.now}
		leaf = playbook
		leaf.PID, leaf.PPID, leaf.Tool, leaf.Task, leaf.WaitingFor = 21, 20, "curl", "Fetch the index", "the network"
		s.play(90, nil)
		playbook.LastActive = s.now
		return playbook, leaf
	}
	t.Run("an idle child under a playbook that polls", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.processes(pair(hang(s, attribute.ResultRunning))...)
		s.want(want{code: codeStuckReconcile, culprit: "Widget shop/w1", mentions: []string{"Fetch the index", "the network", "90 s", "PID 21"}})
	})
	t.Run("a child that works", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.metrics = func(second int) collect.OperatorMetrics {
			return oneController(collect.ControllerMetrics{ActiveWorkers: 1, LongestRunningSeconds: float64(second + 10)})
		}
		playbook, leaf := hang(s, attribute.ResultRunning)
		leaf.LastActive = s.now
		s.processes(playbook, leaf)
		s.wantNone()
	})
	t.Run("a daemon that a finished reconcile left", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.processes(pair(hang(s, attribute.ResultSuccess))...)
		s.wantNone()
	})
	t.Run("inside the operator", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.metrics = func(second int) collect.OperatorMetrics {
			return oneController(collect.ControllerMetrics{ActiveWorkers: 1, MaxWorkers: 1, LongestRunningSeconds: float64(second)})
		}
		s.play(65, nil)
		s.wantNone()
		s.play(30, nil)
		s.want(want{code: codeStuckReconcile, culprit: "controller widget-v1-controller", suspected: true})
		s.realProfile("goroutine-implicit-informer")
		s.want(want{code: codeStuckReconcile, culprit: "controller widget-v1-controller", mentions: []string{"informer sync", "permissions to list"}})
	})
	t.Run("an end that the log missed", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.metrics = func(int) collect.OperatorMetrics { return oneController(collect.ControllerMetrics{}) }
		s.reconcile(attribute.Reconcile{Object: widget(1), Result: attribute.ResultRunning}, 0)
		s.play(120, nil)
		s.wantNone()
	})
}

func pair[T any](a, b T) []T { return []T{a, b} }

func TestExpensiveTask(t *testing.T) {
	runs := func(s *scenario, n int, took time.Duration, costs ...float64) {
		for i := range n {
			s.play(int(took.Seconds()), nil)
			tasks := []attribute.Task{
				{Name: attribute.StartupTask}, {Name: "Render", Module: "template", Path: "roles/w/tasks/main.yml:4"}, {Name: "Apply", Module: "k8s"},
			}[:len(costs)]
			for j, cost := range costs {
				tasks[j].CPUSeconds = cost
			}
			s.reconcile(attribute.Reconcile{Object: widget(i), Tasks: tasks}, took)
		}
	}
	t.Run("a task", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		runs(s, 3, 6*time.Second, 0.9, 4, 0.8)
		s.want(want{code: codeExpensiveTask, culprit: "Render of Widget", mentions: []string{"70%", "4 s per run", "main.yml:4"}})
	})
	t.Run("the start-up", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		runs(s, 3, 15*time.Second, 5, 0.2, 0.8)
		s.want(want{code: codeExpensiveTask, culprit: "(start-up) of Widget", severity: model.SeverityInfo, mentions: []string{"before the first task", "ANSIBLE_GATHERING"}})
	})
	t.Run("runs that have not ended", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(30, nil)
		for i := range 3 {
			s.reconcile(attribute.Reconcile{Object: widget(i), Result: attribute.ResultRunning, Tasks: []attribute.Task{{Name: "Render", CPUSeconds: 4}}}, 28*time.Second)
		}
		s.wantNone()
	})
	for name, costs := range map[string][]float64{"an even split": {2, 2.5, 2}, "a cheap reconcile": {0.2, 0.9}, "the usual start-up": {1.8, 0.1}} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "ansible-operator")
			runs(s, 5, 7*time.Second, costs...)
			s.wantNone()
		})
	}
}
