package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

const kubebuiltPprof = "--pprof-bind-address=127.0.0.1:8082"

func deployKubebuilt(t *testing.T, ns *lab.Namespace, name string, args ...string) *lab.Sidecar {
	t.Helper()
	return ns.Deploy(kubebuilt(t, ns, name, args...))
}

// deployShipped has the operator as most are shipped: it serves no pprof, and logs nothing.
func deployShipped(t *testing.T, ns *lab.Namespace, args ...string) *lab.Sidecar {
	t.Helper()
	return deployKubebuilt(t, ns, "shipped", append(args, "--quiet")...)
}

// deployProfiled has a sidecar that may not read memory, and so goes by pprof and the log.
func deployProfiled(t *testing.T, ns *lab.Namespace, args ...string) *lab.Sidecar {
	t.Helper()
	return ns.Deploy(kubebuilt(t, ns, "profiled", append(args, kubebuiltPprof)...), "--read-memory=false")
}

func kubebuilt(t *testing.T, ns *lab.Namespace, name string, args ...string) lab.Workload {
	t.Helper()
	return lab.Workload{
		Name:         name,
		Image:        lab.OperatorImage(t, "kubebuilt"),
		Args:         append(args, "--namespace="+ns.Name, "--metrics-bind-address=:8080"),
		Memory:       "1Gi",
		Rules:        `[{apiGroups: [""], resources: [serviceaccounts, configmaps], verbs: ["*"]}]`,
		ClusterRules: `[{apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}]`,
	}
}

// createMany creates n objects with one run of kubectl.
func createMany(t *testing.T, n int, object func(i int) any) {
	t.Helper()
	var stream strings.Builder
	for i := range n {
		if err := json.NewEncoder(&stream).Encode(object(i)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := lab.TryKubectl(stream.String(), "create", "--validate=false", "-o", "name", "-f", "-"); err != nil {
		t.Fatal(err)
	}
}

// wantCacheCured checks that the remedy ends the finding, and that compare shows it.
func wantCacheCured(t *testing.T, ns *lab.Namespace, faulty, remedied *lab.Sidecar, kind string) {
	t.Helper()
	lab.Await(remedied, "captures", lab.Patience, func(c model.Capture) bool {
		return c.Profile == model.ProfileHeap && c.Trigger == model.TriggerBaseline && c.State == model.CaptureDone
	})
	wantNoFinding(t, ns, remedied, "informer-cache")
	c := compareRecordings(t, saveForCompare(t, ns, faulty), saveForCompare(t, ns, remedied))
	wantGain(t, c.Heap, kind, "Heap", 0.2)
	wantGain(t, c.Overall, "", "Bytes received", 0.5)
	wantGain(t, c.Overall, "", "Peak memory", 0.7)
}

func TestFindingConfigMapInformer(t *testing.T) {
	t.Parallel()
	// A whole number of pages, so that each takes as much of the heap as it holds.
	const count, size = 100, 960 << 10
	ns := lab.NewNamespace(t)
	createMany(t, count, func(i int) any {
		data := make([]byte, size)
		rand.Read(data)
		return corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: fmt.Sprint("bystander-", i)},
			BinaryData: map[string][]byte{"data": data},
		}
	})
	faulty := deployKubebuilt(t, ns, "faulty", "--configmap", kubebuiltPprof)
	shipped := deployShipped(t, ns, "--configmap")
	remedied := deployKubebuilt(t, ns, "remedied", "--configmap", "--configmap-cache=false", kubebuiltPprof)

	awaitFinding(t, faulty, "informer-cache", "informer-cache: ConfigMap\n", "No controller watches", "DisableFor: {&ConfigMap{}}")
	holds := regexp.MustCompile(`holds (?:about )?(\d+) MiB of ConfigMap`)
	sized := lab.Await(faulty, "findings", lab.Patience, func(f model.Finding) bool {
		match := holds.FindStringSubmatch(f.Summary)
		if match == nil {
			return false
		}
		got, err := strconv.ParseFloat(match[1], 64)
		return err == nil && math.Abs(got/(count*size>>20)-1) <= 0.15
	})
	t.Logf("of %d MiB: %s", count*size>>20, sized.Summary)
	keepRecording(t, faulty, "configmap-cache")
	awaitFinding(t, shipped, "informer-cache", "informer-cache: ConfigMap\n", "No controller watches", "DisableFor", ns.Name+" has 10", "with no cache")
	wantCacheCured(t, ns, faulty, remedied, "ConfigMap")

	inside := []string{"exec", faulty.Pod, "-c", "profiler", "--", "/profiler", "report", "--anonymize", "--format=markdown"}
	if out := ns.Kubectl(inside...); !strings.Contains(out, "informer-cache: ConfigMap") || strings.Contains(out, ns.Name) {
		t.Errorf("the anonymized report lacks the finding, or has the namespace:\n%s", out)
	}
	if _, err := ns.Try(append(inside, "--fail-on=warning")...); err == nil || !strings.Contains(err.Error(), "exit code 1") {
		t.Errorf("--fail-on=warning gave %v, want exit code 1", err)
	}
}

func TestFindingNodeCache(t *testing.T) {
	t.Parallel()
	ns := lab.NewNamespace(t)
	ns.AtEnd("delete", "--raw", "/api/v1/nodes?labelSelector=fake%3D"+ns.Name)
	createMany(t, 2000, func(i int) any { return fakeNode(ns.Name, i) })
	node := "--node=" + fakeNode(ns.Name, 0).Name
	faulty, shipped := deployProfiled(t, ns, node), deployShipped(t, ns, node)
	remedied := deployKubebuilt(t, ns, "remedied", node, "--node-selector", kubebuiltPprof)

	const selector = `fields.OneTermEqualSelector("metadata.name"`
	awaitFinding(t, faulty, "informer-cache", "informer-cache: Node\n", "declared a watch on Node", selector)
	awaitFinding(t, shipped, "informer-cache", "informer-cache: Node\n", "Read from its memory", selector)
	wantCacheCured(t, ns, faulty, remedied, "Node")
}

// fakeNode is as large as a real one. It is born as the controller manager would
// leave a dead one, so that nothing is scheduled there and nothing has to update it.
func fakeNode(owner string, i int) corev1.Node {
	node := corev1.Node{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{
			Name:        fmt.Sprint(owner, "-", i),
			Labels:      map[string]string{"fake": owner},
			Annotations: map[string]string{"node.alpha.kubernetes.io/ttl": "60"},
		},
		Spec: corev1.NodeSpec{Taints: []corev1.Taint{
			{Key: "example.com/fake", Effect: corev1.TaintEffectNoSchedule},
			{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule},
		}},
	}
	for _, condition := range []corev1.NodeConditionType{corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: condition, Status: corev1.ConditionUnknown})
	}
	for range 50 {
		image := "registry.example.com/platform/services/" + strings.ToLower(rand.Text())
		digest := strings.ToLower(rand.Text() + rand.Text() + rand.Text())[:64]
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{image + "@sha256:" + digest, image + ":v1.2.3"}})
	}
	return node
}

func TestFindingSlowDiscovery(t *testing.T) {
	t.Parallel()
	ns := lab.NewNamespace(t)
	ns.Apply(ns.Manifest(lab.Workload{Name: "proxy", Image: lab.OperatorImage(t, "kubebuilt"), Args: []string{"--proxy-delay=800ms"}}))
	afar := "--discover-at=http://" + ns.Kubectl("get", "pod", ns.Pod("proxy"), "-o", "jsonpath={.status.podIP}") + ":8001"
	profiled, shipped := deployProfiled(t, ns, afar), deployShipped(t, ns, afar)

	for _, s := range []*lab.Sidecar{profiled, shipped} {
		awaitFinding(t, s, "slow-discovery", "API discovery in main.discoverInSeries", "to start serving", "NewDynamicRESTMapper")
	}
}

func TestFindingsInsideASilentOperator(t *testing.T) {
	t.Parallel()
	ns := lab.NewNamespace(t)
	for _, name := range []string{"frozen", "leaky"} {
		ns.Kubectl("create", "serviceaccount", name)
	}
	s := deployShipped(t, ns, "--faults")

	awaitFinding(t, s, "hot-loop", "hot-loop: ServiceAccount "+ns.Name+"/leaky\n", "is reconciled about")
	awaitFinding(t, s, "goroutine-leak", "goroutine-leak: main.refreshToken\n")
	awaitFinding(t, s, "stuck-reconcile", "stuck-reconcile: ServiceAccount "+ns.Name+"/frozen\n", "waits in main.awaitApproval")
}
