package install

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/operator-profiler/operator-profiler/internal/kube"
)

// A flakyServer has one Deployment and no pods. It makes the first edit, but answers it and the next request with a failure.
type flakyServer struct {
	mu       sync.Mutex
	template template
	// failure is an HTTP status, or zero to drop the connection.
	failure, edits, failuresLeft int
}

func (s *flakyServer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var patch []struct{ Value template }
	if s.failuresLeft == 0 && json.NewDecoder(req.Body).Decode(&patch) == nil && reflect.DeepEqual(patch[0].Value, s.template) {
		s.template = patch[1].Value
		if s.edits++; s.edits == 1 {
			s.failuresLeft = 2
		}
	}
	if s.failuresLeft > 0 {
		if s.failuresLeft--; s.failure == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(s.failure)
		return
	}
	text, _ := json.Marshal(s.template)
	fmt.Fprintf(w, `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "op"}, "spec": {"replicas": 1, "template": %s}}`, text)
}

func TestAnEditWhoseAnswerIsLostIsUndone(t *testing.T) {
	for _, failure := range []int{0, http.StatusGatewayTimeout} {
		before := *parse[template](t, "spec: {containers: [{name: manager}]}")
		api := &flakyServer{template: before, failure: failure}
		server := httptest.NewServer(api)
		t.Cleanup(server.Close)
		overrides := &clientcmd.ConfigOverrides{ClusterInfo: clientcmdapi.Cluster{Server: server.URL}}
		cluster, err := kube.Connect(clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, overrides), io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		in := &Installer{Cluster: cluster, Out: io.Discard, Log: io.Discard, Timeout: time.Minute}
		c, err := in.begin(t.Context(), kube.Ref{Kind: "Deployment", Namespace: "ns", Name: "op"}, "install")
		if err != nil {
			t.Fatal(err)
		}
		c.after = *parse[template](t, "spec: {containers: [{name: manager}, {name: profiler}]}")

		err = in.apply(t.Context(), c)
		server.Close() // which waits for its handlers
		if !strings.HasSuffix(fmt.Sprint(err), "is as it was") || api.edits != 2 || !reflect.DeepEqual(api.template, before) {
			t.Errorf("failure %d: got %q after %d edits, and the template %v", failure, err, api.edits, api.template)
		}
	}
}
