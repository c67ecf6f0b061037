package goproc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"runtime/debug"
)

// BuildInfo reads an executable's build information, or fails with ErrNotGo. Unlike debug/buildinfo it goes by
// program headers alone, so it also reads a file whose sections a packager has rearranged.
func BuildInfo(path string) (*debug.BuildInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	executable, err := elf.NewFile(file)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotGo, err)
	}
	for _, segment := range executable.Progs {
		if segment.Type != elf.PT_LOAD || segment.Flags&elf.PF_W == 0 {
			continue
		}
		at, found := scan(segment, span{0, min(segment.Filesz, maxScan)}, isBuildInfo)
		if !found {
			continue
		}
		version, modules := readBuildInfo(segment, at)
		const sentinel = 16 // bytes around the modules' text
		if len(modules) < 2*sentinel {
			return &debug.BuildInfo{GoVersion: version}, nil
		}
		info, err := debug.ParseBuildInfo(modules[sentinel : len(modules)-sentinel])
		if err != nil {
			return nil, err
		}
		info.GoVersion = version
		return info, nil
	}
	return nil, ErrNotGo
}

func isBuildInfo(_ uint64, data []byte) bool {
	return bytes.HasPrefix(data, []byte("\xff Go buildinf:"))
}

// readBuildInfo returns the two strings that follow the header, or empty ones: before Go 1.18 they stood elsewhere.
func readBuildInfo(mem io.ReaderAt, at uint64) (version, modules string) {
	const headerSize, flagsAt, inlineFlag = 32, 15, 2
	var header [headerSize]byte
	if _, err := mem.ReadAt(header[:], int64(at)); err != nil || header[flagsAt]&inlineFlag == 0 {
		return "", ""
	}
	at += headerSize
	next := func() string {
		var prefix [binary.MaxVarintLen32]byte
		_, _ = mem.ReadAt(prefix[:], int64(at)) // what is missing reads as an empty string
		length, n := binary.Uvarint(prefix[:])
		if n <= 0 || length > maxRead {
			return ""
		}
		text := make([]byte, length)
		if got, _ := mem.ReadAt(text, int64(at)+int64(n)); got < len(text) {
			return ""
		}
		at += uint64(n) + length
		return string(text)
	}
	return next(), next()
}

// maxScan bounds the search of a program's data, which in the largest operators is a few MiB.
const maxScan = 64 << 20

// scan returns the first word-aligned address in s that matches. The match sees at least scanWindow bytes.
func scan(mem io.ReaderAt, s span, match func(addr uint64, data []byte) bool) (addr uint64, found bool) {
	buf := make([]byte, 32<<10)
	for addr = s.lo; addr+scanWindow <= s.hi; {
		data := buf[:min(uint64(len(buf)), s.hi-addr)]
		if n, _ := mem.ReadAt(data, int64(addr)); n < len(data) {
			break
		}
		for ; len(data) >= scanWindow; data, addr = data[wordSize:], addr+wordSize {
			if match(addr, data) {
				return addr, true
			}
		}
	}
	return 0, false
}

const scanWindow = 4 * wordSize
