package lab

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The bucket that an S3 has, and the only credentials that it takes.
const (
	S3Bucket    = "evidence"
	S3AccessKey = "AKIALABONLY0123456789"
	S3SecretKey = "lab-only-secret-7c1f9e"
)

// An S3 is a SeaweedFS server on this machine. It is stopped when the test ends.
type S3 struct {
	// Endpoint is its URL, and Client reaches it.
	Endpoint string
	Client   *minio.Client

	t       testing.TB
	args    []string
	process *Process
}

// NodeAddress is where pods reach a server of the tests, whose network is that of the lab's node.
func NodeAddress(t testing.TB) string {
	t.Helper()
	return Kubectl(t, "get", "nodes", "kubelab", "-o", `jsonpath={.status.addresses[?(@.type=="InternalIP")].address}`)
}

// StartS3 starts a server whose S3 port is on that host: 127.0.0.1, or NodeAddress.
func StartS3(t testing.TB, host string) *S3 {
	t.Helper()
	dir := t.TempDir()
	identities := filepath.Join(dir, "identities.json")
	must(t, os.WriteFile(identities, fmt.Appendf(nil,
		`{"identities": [{"name": "lab", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "List", "Write"]}]}`,
		S3AccessKey, S3SecretKey), 0o600))
	s := &S3{t: t, args: []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.electionTimeout=1s", "-master.resumeState",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0",
		"-filer", "-s3", "-s3.ip.bind=" + host, "-s3.config=" + identities, "-s3.port.iceberg=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
	}}
	var address string
	for _, flag := range []string{"master.port", "volume.port", "filer.port", "s3.port"} {
		_, port, _ := net.SplitHostPort(FreeAddr(t))
		_, grpcPort, _ := net.SplitHostPort(FreeAddr(t))
		s.args, address = append(s.args, "-"+flag+"="+port, "-"+flag+".grpc="+grpcPort), net.JoinHostPort(host, port)
	}
	var err error
	s.Endpoint = "http://" + address
	s.Client, err = minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(S3AccessKey, S3SecretKey, ""), Region: "us-east-1", MaxRetries: 1})
	must(t, err)
	s.Start()
	return s
}

// Start starts the server again after Kill, and waits until it takes objects.
func (s *S3) Start() {
	s.t.Helper()
	cmd := exec.Command(Tool(s.t, "weed"), s.args...)
	cmd.Dir, cmd.Env = s.t.TempDir(), []string{"HOME=" + s.t.TempDir()}
	s.process = Start(s.t, cmd)
	s.t.Cleanup(s.Kill) // it takes many seconds over a SIGTERM
	Eventually(s.t, Patience, func() error {
		created := s.Client.MakeBucket(s.t.Context(), S3Bucket, minio.MakeBucketOptions{})
		if _, err := s.Client.PutObject(s.t.Context(), S3Bucket, "ready", strings.NewReader("ready"), 5, minio.PutObjectOptions{}); err != nil {
			return cmp.Or(created, err)
		}
		return nil
	})
}

// Kill ends the server at once. Its objects stay.
func (s *S3) Kill() {
	_ = s.process.Cmd.Process.Kill() // fails if it has ended
	<-s.process.Done
}

// Env is the environment in which a profiler reaches this server, and no other source of credentials.
func (s *S3) Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + S3AccessKey, "AWS_SECRET_ACCESS_KEY=" + S3SecretKey, "AWS_SESSION_TOKEN=",
		"AWS_ENDPOINT_URL_S3=" + s.Endpoint, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
	}
}

// Profiler runs a command of the profiler with Env, and gives its stdout. The error holds its stderr.
func (s *S3) Profiler(args ...string) (string, error) {
	cmd := exec.Command(Profiler(s.t), args...)
	cmd.Env = append(cmd.Environ(), s.Env()...)
	return output(cmd)
}
