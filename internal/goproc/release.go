package goproc

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A release holds what differs between Go's releases and cannot be learnt from the program's own types.
// To add one, compare its source with the last for each structure that this package names, and run "make matrix".
type release struct {
	// Fields of moduledata, in words. Those before types have not moved.
	etypes, gofunc, textsectmap int
	// typelinks lists the unnamed types. Where it is 0, they stand first among the types instead (moduleTypelinks).
	typelinks int

	mapTypeSize    uint64 // of abi.MapType
	swissMaps      bool
	mallocHeaders  bool
	memRecordCycle int // its size in words, of which allocs and frees are the first two
	profileDepth   int // frames in a stack of the goroutine profile
}

const oldestRelease, newestRelease = 21, 27

var releases = map[int]release{
	21: {etypes: 38, gofunc: 40, textsectmap: 41, typelinks: 44, mapTypeSize: 88, memRecordCycle: 4, profileDepth: 32},
	22: {etypes: 38, gofunc: 40, textsectmap: 41, typelinks: 44, mapTypeSize: 88, mallocHeaders: true, memRecordCycle: 4, profileDepth: 32},
	23: {etypes: 38, gofunc: 40, textsectmap: 41, typelinks: 44, mapTypeSize: 88, mallocHeaders: true, memRecordCycle: 4, profileDepth: 128},
	24: {etypes: 38, gofunc: 40, textsectmap: 41, typelinks: 44, mapTypeSize: 112, swissMaps: true, mallocHeaders: true, memRecordCycle: 4, profileDepth: 128},
	25: {etypes: 38, gofunc: 40, textsectmap: 41, typelinks: 44, mapTypeSize: 112, swissMaps: true, mallocHeaders: true, memRecordCycle: 4, profileDepth: 128},
	26: {etypes: 38, gofunc: 40, textsectmap: 42, typelinks: 45, mapTypeSize: 112, swissMaps: true, mallocHeaders: true, memRecordCycle: 4, profileDepth: 128},
	27: {etypes: 39, gofunc: 43, textsectmap: 45, mapTypeSize: 136, swissMaps: true, mallocHeaders: true, memRecordCycle: 2, profileDepth: 128},
}

var versionPattern = regexp.MustCompile(`^go1\.(\d{1,3})(?:\.\d{1,3}|rc\d)?`)

// parseVersion reads runtime.Version, which vendors and experiments add to: "go1.24.4 (Red Hat 1.24.4-1) X:noswissmap".
func parseVersion(full string) (string, *release, error) {
	match := versionPattern.FindStringSubmatch(full)
	if match == nil || strings.Contains(full, "devel") {
		return "", nil, fmt.Errorf("%w: the program was not built by a release of Go", ErrUnsupported)
	}
	minor, _ := strconv.Atoi(match[1])
	r, known := releases[minor]
	if !known {
		return "", nil, fmt.Errorf("%w: the program was built by %s, and only Go 1.%d to 1.%d can be read",
			ErrUnsupported, match[0], oldestRelease, newestRelease)
	}
	if strings.Contains(full, "noswissmap") {
		r.swissMaps, r.mapTypeSize = false, releases[oldestRelease].mapTypeSize
	}
	return match[0], &r, nil
}
