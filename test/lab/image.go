package lab

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// An Image is a container image made of files on this machine.
type Image struct {
	Name string
	// Base is a tar archive to use as the first layer, if any.
	Base string
	// Files maps paths in the image to files or directories on this machine; Texts maps them to contents, and wins.
	Files, Texts map[string]string
	// Libc adds this machine's C library and its loader, for programs that are not static.
	Libc       bool
	Entrypoint []string
	Cmd        []string
	Env        []string
	User       string
	WorkingDir string
}

// Load puts the image into the cluster, and gives its reference. The tag is a
// digest of the contents, so versions coexist and none is imported twice.
func (image Image) Load(t testing.TB) string {
	t.Helper()
	return once(t, fmt.Sprint("loading ", image), func() (string, error) {
		dir, err := os.MkdirTemp("", "lab-image")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(dir)
		return image.load(dir)
	})
}

func (image Image) load(dir string) (string, error) {
	contents, err := image.contents()
	if err != nil {
		return "", err
	}
	layers := []string{filepath.Join(dir, "layer.tar")}
	if err := writeTar(layers[0], contents, image.Texts); err != nil {
		return "", err
	}
	if image.Base != "" {
		layers = slices.Insert(layers, 0, image.Base)
	}
	var digests, names []string
	files := map[string]string{}
	for _, layer := range layers {
		sum, err := digest(layer)
		if err != nil {
			return "", err
		}
		digests, names = append(digests, "sha256:"+sum), append(names, sum+".tar")
		files[sum+".tar"] = layer
	}
	config, err := json.Marshal(map[string]any{
		"os": "linux", "architecture": runtime.GOARCH,
		"rootfs": map[string]any{"type": "layers", "diff_ids": digests},
		"config": map[string]any{
			"Entrypoint": image.Entrypoint, "Cmd": image.Cmd, "User": image.User, "WorkingDir": image.WorkingDir,
			"Env": append([]string{"PATH=/usr/local/bin:/usr/bin:/bin"}, image.Env...),
		},
	})
	if err != nil {
		return "", err
	}
	ref := fmt.Sprintf("localhost/%s:%.8x", image.Name, sha256.Sum256(config))
	return ref, loadOnce(ref, func(archive string) error {
		manifest, err := json.Marshal([]map[string]any{{"Config": "config.json", "RepoTags": []string{ref}, "Layers": names}})
		if err != nil {
			return err
		}
		return writeTar(archive, files, map[string]string{"config.json": string(config), "manifest.json": string(manifest)})
	})
}

func (image Image) contents() (map[string]string, error) {
	if !image.Libc {
		return image.Files, nil
	}
	libraries, err := output(exec.Command("ldd", "/bin/true"))
	files := maps.Clone(image.Files)
	for word := range strings.FieldsSeq(libraries) {
		if filepath.IsAbs(word) {
			files[word] = word
		}
	}
	return files, err
}

// loadOnce imports the archive that write makes, unless the cluster has ref.
// A node lists only some of its images, so a ConfigMap marks each import.
func loadOnce(ref string, write func(archive string) error) error {
	marker := "image." + strings.ReplaceAll(path.Base(ref), ":", ".")
	found, err := TryKubectl("", "-n", "kube-public", "get", "configmap", marker, "--ignore-not-found")
	if err != nil || found != "" {
		return err
	}
	dir, err := os.MkdirTemp("", "lab-archive")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	archive := filepath.Join(dir, "image.tar")
	if err := write(archive); err != nil {
		return err
	}
	if err := runHook("E2E_LOAD_IMAGE", archive); err != nil {
		return err
	}
	_, err = TryKubectl(fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}", marker),
		"-n", "kube-public", "apply", "--server-side", "-f", "-")
	return err
}

// writeTar archives files and texts without times or owners, so that the same contents give the same bytes.
func writeTar(archive string, files, texts map[string]string) error {
	out, err := os.Create(archive)
	if err != nil {
		return err
	}
	defer out.Close()
	w := tar.NewWriter(out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := addTree(w, name, files[name]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if err := addFile(w, name, int64(len(texts[name])), strings.NewReader(texts[name])); err != nil {
			return err
		}
	}
	return errors.Join(w.Close(), out.Close())
}

func addTree(w *tar.Writer, name, source string) error {
	return filepath.WalkDir(source, func(from string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(from)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		return addFile(w, name+strings.TrimPrefix(from, source), info.Size(), file)
	})
}

func addFile(w *tar.Writer, name string, size int64, contents io.Reader) error {
	if err := w.WriteHeader(&tar.Header{Name: strings.TrimPrefix(name, "/"), Mode: 0o755, Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(w, contents)
	return err
}

func digest(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
