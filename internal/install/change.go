package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/inject"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

// A template is a pod template with all its fields, also those that this build does not know.
type template map[string]any

// templated is the part of a workload that a change replaces.
type templated struct{ Spec struct{ Template template } }

// A change is an edit to one workload's pod template, with the objects that go with it.
type change struct {
	// workload and pods are as they were before.
	workload *kube.Workload
	live     inject.Live
	pods     []*corev1.Pod

	before, after template
	companions    []*unstructured.Unstructured
	notes         []string
}

// begin reads the workload that a command is to change.
func (in *Installer) begin(ctx context.Context, target kube.Ref, command string) (*change, error) {
	w, err := in.Cluster.Workload(ctx, target)
	if err != nil {
		return nil, err
	}
	c := &change{workload: w}
	if c.pods, err = in.Cluster.Pods(ctx, w); err != nil {
		return nil, err
	}
	if target.Kind == "Pod" {
		if len(c.pods) > 0 && kube.OwnerOf(c.pods[0]) != target {
			return nil, fmt.Errorf("the containers of a pod cannot change: run `kubectl profiler %s %s`", command, kube.OwnerOf(c.pods[0]).Args())
		}
		return nil, fmt.Errorf("the containers of a pod cannot change: use attach and detach, or recreate %s with `profiler inject`", target)
	}
	var object templated
	if err := json.Unmarshal(w.JSON, &object); err != nil {
		return nil, err
	}
	c.before = object.Spec.Template
	c.live, err = inject.ParseLive(w.JSON)
	return c, err
}

// plan works out the change, and has the API server check it.
func (in *Installer) plan(ctx context.Context, c *change, transform func([]byte, inject.Options) (inject.Result, error), opts inject.Options, neighbours []any) error {
	input, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": append([]any{c.workload.JSON}, neighbours...)})
	if err != nil {
		return err
	}
	opts.Workloads = []string{c.workload.String()}
	result, err := transform(input, opts)
	if err != nil {
		return withoutLine(err)
	}
	var output unstructured.UnstructuredList
	if err := output.UnmarshalJSON(result.Manifests); err != nil {
		return err
	}
	c.notes, c.companions = result.Notes, nil
	for i := range output.Items {
		if object := &output.Items[i]; isCompanion(object) {
			c.companions = append(c.companions, object)
		}
	}
	after, _, err := unstructured.NestedMap(output.Items[0].Object, "spec", "template")
	if err != nil {
		return err
	}
	c.after, err = in.swapTemplate(ctx, c.workload.Ref, c.before, after, true)
	return err
}

// swapTemplate replaces a pod template unless someone else has changed it, and returns it with the server's defaults.
// A resourceVersion would not do as the condition, since in a crash loop the status changes all the time.
func (in *Installer) swapTemplate(ctx context.Context, ref kube.Ref, from, to template, dryRun bool) (template, error) {
	var result templated
	err := in.Cluster.Patch(ctx, ref, kube.Patch{Type: types.JSONPatchType, DryRun: dryRun, Body: []map[string]any{
		{"op": "test", "path": "/spec/template", "value": from},
		{"op": "replace", "path": "/spec/template", "value": to},
	}}, &result)
	var now templated
	if apierrors.IsInvalid(err) && in.Cluster.Get(ctx, ref, &now) == nil && !reflect.DeepEqual(now.Spec.Template, from) {
		err = fmt.Errorf("the pod template of %s %w", ref, errChangedMeanwhile)
	}
	return result.Spec.Template, err
}

var errChangedMeanwhile = errors.New("was changed by someone else meanwhile")

// wasRefused reports whether a write that failed is known to have changed nothing. After any other failure only its answer may be lost.
func wasRefused(err error) bool {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && answer.Status().Code < http.StatusInternalServerError || errors.Is(err, errChangedMeanwhile)
}

// planned returns a pod as the change would have it.
func (c *change) planned() (*corev1.Pod, error) {
	data, err := json.Marshal(c.after)
	if err != nil {
		return nil, err
	}
	pod := new(corev1.Pod)
	return pod, json.Unmarshal(data, pod)
}

// show prints the change as a unified diff, followed by the objects that go with it.
func (in *Installer) show(c *change) error {
	var sides [2][]string
	for i, t := range []template{c.before, c.after} {
		text, err := yaml.Marshal(t)
		if err != nil {
			return err
		}
		sides[i] = slices.Collect(strings.Lines(string(text)))
	}
	name := c.workload.String() + " spec.template"
	text, err := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: sides[0], B: sides[1], FromFile: name, ToFile: name, Context: 2})
	if err != nil {
		return err
	}
	for _, object := range c.companions {
		body, err := yaml.Marshal(object.Object)
		if err != nil {
			return err
		}
		text += "+++ " + refOf(object).String() + "\n"
		for line := range strings.Lines(string(body)) {
			text += "+" + line
		}
	}
	for line := range strings.Lines(text) {
		cli.Linef(in.Out, "%s", strings.TrimSuffix(line, "\n"))
	}
	return nil
}

// apply shows the change and makes it. If that fails or is interrupted, it undoes what it had done.
func (in *Installer) apply(ctx context.Context, c *change) error {
	if err := in.show(c); err != nil {
		return err
	}
	ref := c.workload.Ref
	if in.DryRun {
		in.logf("This was a dry run: %s was not changed.", ref)
		return nil
	}
	var undos []func(context.Context) error
	err := in.rollOut(ctx, c, func(undo func(context.Context) error) { undos = append(undos, undo) })
	if err == nil {
		return in.prune(ctx, c.live, ref.Namespace, c.companions)
	}
	err = kube.Explain(err)
	if len(undos) > 0 {
		in.logf("Undoing the change: %v", err)
	}
	for _, undo := range slices.Backward(undos) {
		if undoErr := undo(context.WithoutCancel(ctx)); undoErr != nil {
			return fmt.Errorf("%w; and undoing the change failed: %w; check `kubectl rollout status %s`", err, kube.Explain(undoErr), ref.Args())
		}
	}
	return fmt.Errorf("%w; %s is as it was", err, ref)
}
