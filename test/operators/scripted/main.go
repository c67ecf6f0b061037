// Scripted is a silent controller-runtime operator whose Widgets say what their reconciles do.
// It builds with every release from 0.12, and serves the truth about its work.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net/http"
	"reflect"
	goruntime "runtime"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
)

var (
	server        = flag.String("server", "", "the API server's URL")
	listen        = flag.String("listen", "", "where to serve /work and /heap")
	workers       = flag.Int("workers", 1, "how many Widgets to reconcile at once")
	priorityQueue = flag.Bool("priority-queue", false, "use the priority queue, where the release has one")
)

// A Widget is the operator's custom kind.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Spin, Sleep, Again time.Duration
		// Do is "fail", "hang", "call" or "cache".
		Do string
	} `json:"spec"`
}

// A WidgetList is a list of them.
type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Widget `json:"items"`
}

// DeepCopyObject makes it a runtime.Object. Nothing changes a copy, so a shallow one serves.
func (w Widget) DeepCopyObject() runtime.Object { return &w }

// DeepCopyObject is as Widget's.
func (l WidgetList) DeepCopyObject() runtime.Object { return &l }

type work struct{ Runs, Seconds float64 }

type reconciler struct {
	cached, live client.Reader
	mu           sync.Mutex
	work         map[string]work
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	began := time.Now()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		w := r.work[request.Name]
		r.work[request.Name] = work{w.Runs + 1, w.Seconds + time.Since(began).Seconds()}
	}()
	var w Widget
	err := r.cached.Get(ctx, request.NamespacedName, &w)
	spin(w.Spec.Spin)
	time.Sleep(w.Spec.Sleep)
	switch w.Spec.Do {
	case "fail":
		err = errors.New("as told")
	case "hang":
		hang()
	case "call":
		err = r.live.Get(ctx, request.NamespacedName, &corev1.ConfigMap{})
	case "cache":
		err = client.IgnoreNotFound(r.cached.Get(ctx, request.NamespacedName, &corev1.ConfigMap{}))
	}
	return ctrl.Result{RequeueAfter: w.Spec.Again}, err
}

// spin does a fixed amount of work: about d of it.
func spin(d time.Duration) {
	for x := uint64(1); d > 0 && x != 0; d -= 2 {
		x = x*6364136223846793005 | 1
	}
}

func hang() { select {} }

func (r *reconciler) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path == "/heap" {
		var m goruntime.MemStats
		goruntime.GC()
		goruntime.GC()
		goruntime.ReadMemStats(&m)
		_ = json.NewEncoder(w).Encode(m.HeapAlloc)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = json.NewEncoder(w).Encode(r.work)
}

// set sets an option that only some releases have.
func set(options, value any, path ...string) {
	field := reflect.ValueOf(options).Elem()
	for _, name := range path {
		if field = field.FieldByName(name); !field.IsValid() {
			return
		}
	}
	field.Set(reflect.ValueOf(value))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	flag.Parse()
	ctrl.SetLogger(logr.Discard())
	options := ctrl.Options{Scheme: runtime.NewScheme()}
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	options.Scheme.AddKnownTypes(version, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(options.Scheme, version)
	check(corev1.AddToScheme(options.Scheme))
	set(&options, "0", "MetricsBindAddress")
	set(&options, "0", "Metrics", "BindAddress")
	manager, err := ctrl.NewManager(&rest.Config{Host: *server, QPS: -1}, options)
	check(err)

	r := &reconciler{cached: manager.GetClient(), live: manager.GetAPIReader(), work: map[string]work{}}
	settings := controller.Options{MaxConcurrentReconciles: *workers}
	set(&settings, priorityQueue, "UsePriorityQueue")
	check(ctrl.NewControllerManagedBy(manager).Named("gears").For(&Widget{}).
		Owns(&corev1.Secret{}, builder.OnlyMetadata).WithOptions(settings).Complete(r))
	go func() {
		check((&http.Server{Addr: *listen, Handler: r, ReadHeaderTimeout: time.Minute}).ListenAndServe())
	}()
	check(manager.Start(context.Background()))
}
