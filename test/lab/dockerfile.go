package lab

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// DistrolessUsers is an /etc/passwd that gives UIDs the GIDs that they have in distroless images.
const DistrolessUsers = "nonroot:x:65532:65532::/:\nnobody:x:65534:65534::/:\n"

// SidecarImage loads the profiler's image, and gives its reference. It is built
// from the Dockerfile or, with E2E_QUICK_IMAGE=1, around a binary built here.
func SidecarImage(t testing.TB) string {
	t.Helper()
	binary := Profiler(t)
	if os.Getenv("E2E_QUICK_IMAGE") == "1" {
		return Image{
			Name:       "profiler",
			Files:      map[string]string{"/profiler": binary},
			Texts:      map[string]string{"/etc/passwd": DistrolessUsers},
			Entrypoint: []string{"/profiler"},
			Cmd:        []string{"watch"},
			Env:        []string{"HOME=/data", "PROFILER_DATA_DIR=/data"},
			User:       "65532:65532",
		}.Load(t)
	}
	return once(t, "building the Dockerfile", func() (string, error) {
		// The binary built here stands for the sources.
		source, err := digest(binary)
		if err != nil {
			return "", err
		}
		recipe, err := digest(Path("Dockerfile"))
		if err != nil {
			return "", err
		}
		ref := fmt.Sprintf("localhost/profiler:%.8x", sha256.Sum256([]byte(source+recipe)))
		return ref, loadOnce(ref, func(archive string) error {
			_, err := output(exec.Command(Path("test/lab/build-image"), ref, archive))
			return err
		})
	})
}
