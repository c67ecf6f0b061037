package inject

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

const (
	dataVolume   = "profiler-data"
	configVolume = "profiler-config"
	tokenVolume  = "profiler-token"

	dataDir    = "/data"
	configDir  = "/etc/profiler"
	configFile = "config.yaml"
	tokenDir   = "/var/run/secrets/kubernetes.io/serviceaccount"
	// logRoot precedes the path of the operator's log volume, which could be any of the above.
	logRoot = "/operator"

	fileMode = 0o644
)

var volumeNames = []string{dataVolume, configVolume, tokenVolume, launcherName}

func (in *injection) mountData() {
	// An emptyDir that passes its sizeLimit gets the pod evicted, so the recording keeps a fifth clear.
	size := resource.MustParse(in.Size)
	in.flag("data-dir", dataDir)
	in.flag("max-size", fmt.Sprint(size.Value()>>20*25/32, "Mi"))
	in.mounts = append(in.mounts, manifest.Map("name", dataVolume, "mountPath", dataDir))
	if in.Claim == "" {
		in.volumes = append(in.volumes, manifest.Map("name", dataVolume, "emptyDir", manifest.Map("sizeLimit", size.String())))
		return
	}
	in.volumes = append(in.volumes, manifest.Map("name", dataVolume, "persistentVolumeClaim", manifest.Map("claimName", in.Claim)))
	if !in.CreateClaim {
		in.note("the pod cannot start until the claim %s exists; --create-pvc writes it", in.Claim)
	}
	if in.FSGroup == "" && in.w.podSpec("securityContext", "fsGroup").IsNull() && in.id.uid != 0 {
		in.note("the pod has no fsGroup, without which most volumes are writable only by root; --fs-group sets one")
	}
}

// checkClaim refuses a claim that two pods would need at once: the second,
// on another node, would wait for the volume for ever.
func (in *injection) checkClaim() error {
	w, spec := in.w, in.w.root.Get(in.w.spec...)
	replicas, _ := spec.Get("replicas").Int()
	surge := spec.Get("strategy", "rollingUpdate", "maxSurge").Text()
	switch {
	case in.Claim == "":
		return nil
	case slices.ContainsFunc(in.b.claimants, func(other *workload) bool { return other.namespace() == w.namespace() }):
		return w.errorf(spec, "--pvc cannot serve several workloads: choose one with --workload")
	case w.kind() == "DaemonSet":
		return w.errorf(spec, "--pvc would stall the rollout: one claim cannot serve a pod on every node")
	case replicas > 1:
		return w.errorf(spec.Get("replicas"), "--pvc would stall the rollout: one claim cannot serve %d replicas", replicas)
	case w.kind() != "Pod" && w.kind() != "StatefulSet" && spec.Get("strategy", "type").Text() != "Recreate" && surge != "0" && surge != "0%":
		return w.errorf(spec.Get("strategy"), "--pvc would stall the rollout, in which the new pod waits for the old one's volume: set strategy.type to Recreate")
	}
	in.b.claimants = append(in.b.claimants, w)
	return nil
}

func (in *injection) mountConfig() {
	if in.Config == nil {
		return
	}
	in.flag("config", path.Join(configDir, configFile))
	in.mounts = append(in.mounts, manifest.Map("name", configVolume, "mountPath", configDir, "readOnly", true))
	// Being optional, a missing ConfigMap does not keep the pod from starting.
	in.volumes = append(in.volumes, manifest.Map("name", configVolume,
		"configMap", manifest.Map("name", in.w.companionName(), "optional", true, "defaultMode", fileMode)))
}

// mountLog shares the volume that holds the operator's log file. A file on no
// volume is read through /proc, which takes the operator's UID and GID.
func (in *injection) mountLog() {
	if in.LogFile == "" {
		return
	}
	file := path.Clean(in.LogFile)
	var holder *manifest.Node
	var dir string
	for _, mount := range in.operator.Get("volumeMounts").Items() {
		at := path.Clean(mount.Get("mountPath").Text())
		if len(at) > len(dir) && strings.HasPrefix(file+"/", at+"/") {
			holder, dir = mount, at
		}
	}
	// A subPathExpr needs the operator's environment.
	if holder == nil || !holder.Get("subPathExpr").IsNull() {
		in.flag("log-file", file)
		return
	}
	in.flag("log-file", logRoot+file)
	in.mounts = append(in.mounts, manifest.Map("name", nameOf(holder), "mountPath", logRoot+dir, "subPath", holder.Get("subPath").Clone(), "readOnly", true))
}

// mountToken gives the sidecar, and no other container, the token that the pod has opted out of.
func (in *injection) mountToken() {
	if !in.MountToken && (in.NoRBAC || in.automountsToken()) {
		return
	}
	in.note("the sidecar gets a service account token of its own")
	in.mounts = append(in.mounts, manifest.Map("name", tokenVolume, "mountPath", tokenDir, "readOnly", true))
	namespace := manifest.Map("path", "namespace", "fieldRef", manifest.Map("apiVersion", "v1", "fieldPath", "metadata.namespace"))
	in.volumes = append(in.volumes, manifest.Map("name", tokenVolume, "projected", manifest.Map("defaultMode", fileMode, "sources", manifest.Seq(
		manifest.Map("serviceAccountToken", manifest.Map("path", "token", "expirationSeconds", 3600)),
		manifest.Map("configMap", manifest.Map("name", "kube-root-ca.crt", "optional", true, "items", manifest.Seq(manifest.Map("key", "ca.crt", "path", "ca.crt")))),
		manifest.Map("downwardAPI", manifest.Map("items", manifest.Seq(namespace))),
	))))
}

func (in *injection) automountsToken() bool {
	const key = "automountServiceAccountToken"
	if automounts, ok := in.w.podSpec(key).Bool(); ok {
		return automounts
	}
	automounts, ok := in.account().Get(key).Bool()
	return automounts || !ok
}
