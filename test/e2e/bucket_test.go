package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

const uploadURL = "s3://" + lab.S3Bucket + "/profiler"

func reportOnBucket(s3 *lab.S3, url string) (r report.Report, err error) {
	out, err := s3.Profiler("report", url, "--format", "json")
	if err == nil {
		err = json.Unmarshal([]byte(out), &r)
	}
	return r, err
}

func TestEvictionsOutliveThePods(t *testing.T) {
	t.Parallel()
	s3 := lab.StartS3(t, lab.NodeAddress(t))
	for name, tt := range map[string]struct {
		stopStatus string
		inject     []string
	}{
		// An evicted pod whose containers exit with 0 has succeeded, and its status gives no reason.
		"by events": {"0", nil},
		// Only the next pod can then learn why, from the evicted pod's status.
		"by status": {"143", []string{"--no-rbac"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := lab.NewRestrictedNamespace(t)
			secret := []string{"create", "secret", "generic", "bucket"}
			for _, variable := range s3.Env() {
				if !strings.HasPrefix(variable, "AWS_ENDPOINT") {
					secret = append(secret, "--from-literal="+variable)
				}
			}
			ns.Kubectl(secret...)
			manifest := strings.Replace(ns.Manifest(lab.Workload{
				Image: lab.OperatorImage(t, "puppet"), Rules: `[{apiGroups: [""], resources: [pods], verbs: [get]}]`,
				Args: []string{"--do=grow -after 3s -rate 8 -to 80", "--do=fill -after 15s -file /tmp/cache -to 8", "--stop-status=" + tt.stopStatus},
			}), "{name: tmp, emptyDir: {}}", "{name: tmp, emptyDir: {sizeLimit: 4Mi}}", 1)
			ns.Apply(ns.Inject(manifest, append(tt.inject, "--upload-url", uploadURL, "--upload-secret", "bucket", "--upload-endpoint", s3.Endpoint)...))

			var evicted []string
			for len(evicted) < 3 {
				before := len(evicted)
				lab.Eventually(t, 2*lab.Patience, func() error {
					time.Sleep(2 * time.Second) // each look costs a run of kubectl
					names := ns.Kubectl("get", "events", "--field-selector=reason=Evicted", "-o", "jsonpath={.items[*].involvedObject.name}")
					evicted = slices.Compact(slices.Sorted(strings.FieldsSeq(names)))
					if len(evicted) == before {
						return fmt.Errorf("only %q were evicted", evicted)
					}
					return nil
				})
			}
			dir := "profiler/" + ns.Name + "/operator"
			lab.Eventually(t, lab.Patience, func() error {
				for _, pod := range evicted {
					if len(keysBelow(t, s3, dir+"/"+pod+"/eviction-")) == 0 {
						return fmt.Errorf("the bucket lacks the eviction of %s", pod)
					}
				}
				return nil
			})
			awaitFindingInTheNextPod(t, ns)
			ns.Kubectl("delete", "deployment", "operator", "--cascade=foreground")
			wantEvictions(t, s3, "s3://"+lab.S3Bucket+"/"+dir, evicted)
		})
	}
}

// awaitFindingInTheNextPod waits for the metric that the alert needs. Any pod will do, since each is soon evicted too.
func awaitFindingInTheNextPod(t *testing.T, ns *lab.Namespace) {
	t.Helper()
	lab.Eventually(t, lab.Patience, func() error {
		pod := ns.Kubectl("get", "pods", "--field-selector=status.phase=Running", "-o", "jsonpath={.items[*].metadata.name}")
		page, err := ns.Try("get", "--raw", "/api/v1/namespaces/"+ns.Name+"/pods/"+pod+":7071/proxy/metrics")
		if err == nil && !strings.Contains(page, `code="repeated-eviction"`) {
			err = fmt.Errorf("the metrics of %s show no repeated evictions", pod)
		}
		return err
	})
}

func wantEvictions(t *testing.T, s3 *lab.S3, url string, pods []string) {
	t.Helper()
	r, err := reportOnBucket(s3, url)
	if err != nil {
		t.Fatal(err)
	}
	text, err := s3.Profiler("report", url)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(text)
	for _, pod := range pods {
		ends := slices.DeleteFunc(slices.Clone(r.Incidents), func(in model.Incident) bool { return in.Pod != pod })
		if len(ends) != 1 || ends[0].Reason != model.ReasonEvicted {
			t.Errorf("%s has the incidents %+v, want one eviction", pod, ends)
			continue
		}
		if e := ends[0].Eviction; e.Volume != "tmp" || e.LimitBytes != 4<<20 {
			t.Errorf("%s was evicted for %+v, want the volume tmp and its 4Mi", pod, e)
		}
		if grew := ends[0].Growth; len(grew) == 0 || grew[0].ToBytes-grew[0].FromBytes < 30<<20 {
			t.Errorf("in %s, the memory that grew is %+v", pod, grew)
		}
		if !strings.Contains(text, pod) || !strings.Contains(text, ends[0].Summary[:30]) {
			t.Errorf("the text does not name the eviction of %s", pod)
		}
	}
	if !slices.ContainsFunc(r.Findings, func(f model.Finding) bool { return f.Code == "repeated-eviction" && strings.Contains(f.Summary, "tmp") }) {
		t.Errorf("no finding blames the repeated evictions on the volume: %+v", r.Findings)
	}
}

func keysBelow(t *testing.T, s3 *lab.S3, prefix string) (keys []string) {
	t.Helper()
	for o := range s3.Client.ListObjectsIter(t.Context(), lab.S3Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if o.Err != nil {
			t.Fatal(o.Err)
		}
		keys = append(keys, o.Key)
	}
	return keys
}

// awaitUploadCheck waits until the check works or, given a reason, fails for that. It looks in all the places that show it.
func awaitUploadCheck(t *testing.T, s3 *lab.S3, p *lab.Local, why string) {
	t.Helper()
	lab.Eventually(t, lab.Patience, func() error {
		check := abilityOf(lab.MustGet[model.Status](p, "status"), model.AbilityUpload)
		if check.Name == "" || check.Working != (why == "") || !strings.Contains(check.Why, why) {
			return fmt.Errorf("the check is %+v, want %q", check, why)
		}
		series := `ability_working{ability="upload"} ` + map[bool]string{true: "1", false: "0"}[check.Working]
		if page, err := lab.Fetch(p.MetricsURL + "/metrics"); err != nil || !strings.Contains(string(page), series) {
			return fmt.Errorf("the metrics lack %s (%w)", series, err)
		}
		t.Logf("%+v", check)
		return nil
	})
	if doctor, _ := s3.Profiler("doctor", "--url", p.URL); !strings.Contains(doctor, why) || !strings.Contains(p.Output(), why) {
		t.Errorf("doctor or the log does not say %q:\n%s", why, doctor)
	}
}

func TestAMalformedUploadURLIsNotQuoted(t *testing.T) {
	t.Parallel()
	out, err := exec.Command(lab.Profiler(t), "run", "--listen", lab.FreeAddr(t), "--upload-url", "s3://key:hunter2@evidence", "--", "true").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "--upload-url is malformed") || strings.Contains(string(out), "hunter2") {
		t.Errorf("got %v: %s", err, out)
	}
}

func TestUploadsOutlastAnOutage(t *testing.T) {
	t.Parallel()
	s3 := lab.StartS3(t, "127.0.0.1")
	watch := func(env ...string) *lab.Local {
		return lab.StartProfilerEnv(t, slices.Concat(s3.Env(), env, []string{"PROFILER_UPLOAD_URL=" + uploadURL}),
			"run", "--", lab.Operator(t, "puppet"), "--do=reconcile -objects 5 -every 1s -- sleep -for 100ms")
	}
	const wrongKey = "wrong-secret-5b2d"
	p, refused := watch(), watch("AWS_SECRET_ACCESS_KEY="+wrongKey)
	awaitUploadCheck(t, s3, p, "")
	awaitUploadCheck(t, s3, refused, "HTTP 403 SignatureDoesNotMatch")
	wantNothingElseSuffers(t, refused, wrongKey)

	s3.Kill()
	down := time.Now()
	awaitUploadCheck(t, s3, p, "connection refused")
	lab.Await(p, "usage", lab.Patience, func(u model.Usage) bool { return u.Time.Sub(down) > time.Minute })
	s3.Start()
	awaitUploadCheck(t, s3, p, "")
	live := wantNothingElseSuffers(t, p, lab.S3SecretKey)

	// The bucket holds every second and every reconcile of the outage.
	saved, err := s3.Profiler("save", uploadURL)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "merged.db")
	if err := os.WriteFile(file, []byte(saved), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, want := countRecords(t, file), countRecords(t, live); got != want || got.seconds < 60 || got.reconciles < 30 {
		t.Errorf("the bucket has %+v, and the recording %+v", got, want)
	}
	if out, err := s3.Profiler("compare", uploadURL+"@..30s", uploadURL+"@30s.."); err != nil || !strings.Contains(out, "Widget") {
		t.Errorf("compare: %v\n%s", err, out)
	}
	if _, err := s3.Profiler("report", uploadURL+"/elsewhere"); err == nil || !strings.Contains(err.Error(), "no profiler has uploaded") {
		t.Errorf("on an empty prefix: %v", err)
	}
}

// wantNothingElseSuffers stops the profiler, and returns the path of its recording.
func wantNothingElseSuffers(t *testing.T, p *lab.Local, secretKey string) string {
	t.Helper()
	status := lab.MustGet[model.Status](p, "status")
	if len(status.Drops) > 0 || !abilityOf(status, model.AbilityRecording).Working {
		t.Errorf("the drops are %v, and the checks %+v", status.Drops, status.Abilities)
	}
	p.Stop()
	file := filepath.Join(p.DataDir, store.FileName)
	recording, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, credential := range []string{secretKey, lab.S3AccessKey} {
		if strings.Contains(string(recording)+p.Output(), credential) {
			t.Errorf("the recording or the log holds %s", credential)
		}
	}
	return file
}

type recordCounts struct{ seconds, reconciles int }

func countRecords(t *testing.T, file string) recordCounts {
	t.Helper()
	recording, err := store.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer recording.Close()
	usage, usageErr := recording.Usage(t.Context(), model.Range{}, 1000)
	reconciles, err := recording.Reconciles(t.Context(), model.Query{Limit: 1000})
	if usageErr != nil || err != nil {
		t.Fatal(usageErr, err)
	}
	return recordCounts{len(usage), len(reconciles.Items)}
}
