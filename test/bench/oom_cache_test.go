package bench

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// TestOOMNamesTheCache measures how often the incident names the type, when an informer that a cached read
// has started fills 128Mi at 100 MiB/s. The operator has no pprof, and each kill is a new pod's first.
func TestOOMNamesTheCache(t *testing.T) {
	ns := lab.NewNamespace(t)
	var objects strings.Builder
	for i := range 200 {
		data := make([]byte, 900<<10)
		rand.Read(data)
		must(t, json.NewEncoder(&objects).Encode(corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: fmt.Sprint("bystander-", i)},
			BinaryData: map[string][]byte{"data": data},
		}))
	}
	_, err := lab.TryKubectl(objects.String(), "create", "--validate=false", "-o", "name", "-f", "-")
	must(t, err)
	named, lives := 0, []time.Duration{}
	for i := range *oomKills {
		name := fmt.Sprint("operator-", i)
		s := ns.Deploy(lab.Workload{
			Name: name, Image: lab.OperatorImage(t, "kubebuilt"), Memory: "128Mi",
			Args:  []string{"--namespace=" + ns.Name, "--configmap", "--read-rate=100"},
			Rules: `[{apiGroups: [""], resources: [serviceaccounts, configmaps], verbs: ["*"]}]`,
		})
		kill := firstOOMKill(t, s)
		if strings.Contains(kill.Summary, "ConfigMap") && !strings.Contains(kill.Summary, "ServiceAccount") {
			named++
		}
		starts := lab.MustList[model.Signal](s, "signals?type="+string(model.SignalOperatorStarted))
		lives = append(lives, kill.Time.Sub(starts[len(starts)-1].Time).Round(10*time.Millisecond))
		t.Logf("after %s: %s %q", lives[i], kill.Summary, kill.Evidence)
		ns.Kubectl("delete", "deployment", name, "--cascade=foreground")
	}
	slices.Sort(lives)
	t.Logf("%d of %d kills name the type; the median came %s after the operator's start", named, len(lives), lives[len(lives)/2])
	// 128Mi takes 1.3 s to fill, and the operator about as long to start.
	if lives[len(lives)/2] > 4*time.Second {
		t.Error("the machine is too busy for the rate")
	}
	if 20*named < 19*len(lives) {
		t.Error("the target is 19 of 20")
	}
}
