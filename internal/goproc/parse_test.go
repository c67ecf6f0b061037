package goproc

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestParseVersion(t *testing.T) {
	t.Parallel()
	for full, want := range map[string]string{
		"go1.21.0": "go1.21.0", "go1.27rc1": "go1.27rc1", "go1.22.9 (Red Hat 1.22.9-2.el9_5) X:strictfipsruntime": "go1.22.9",
		"go1.26.1-X:nodwarf5": "go1.26.1",
		"go1.20.14":           "", "go1.28.0": "", "go1.2100": "", "go2.21": "", "devel go1.24-abcdef": "", "go1.26-devel_abcdef": "", "": "",
	} {
		if got, _, err := parseVersion(full); got != want || errors.Is(err, ErrUnsupported) != (want == "") {
			t.Errorf("%q: got %q, %v", full, got, err)
		}
	}
	if _, _, err := parseVersion("go1.99.1 \x1b[2J"); !strings.Contains(err.Error(), "go1.99.1, and only Go 1.21 to 1.27") {
		t.Errorf("the reason is %q", err)
	}
}

func TestTheSmallestBucketsArePruned(t *testing.T) {
	t.Parallel()
	const buckets = 50_000
	records, stack := heapRecords{rate: 1}, make([]uint32, 64)
	for i := range uint64(buckets) {
		record := append(le.AppendUint64(le.AppendUint64(nil, buckets), i*7919%buckets), make([]byte, 6*wordSize)...)
		if err := records.add(bucket{size: 8, stack: stack}, record, 0); err != nil || records.frames > 2*maxProfileFrames {
			t.Fatalf("it holds %d frames: %v", records.frames, err)
		}
	}
	records.prune()
	all := records.prunedActive
	for i, b := range records.buckets {
		if all.add(b.active.values(b.size, 1)); b.active.frees != int64(i) {
			t.Fatalf("in place %d is %+v", i, b.active)
		}
	}
	const inUse = buckets * (buckets + 1) / 2
	if want := (heapValues{buckets * buckets, 8 * buckets * buckets, inUse, 8 * inUse}); all != want || len(records.buckets) < 3000 {
		t.Errorf("%d buckets and the rest add up to %v, want %v", len(records.buckets), all, want)
	}
}

func FuzzReferences(f *testing.F) {
	const pc = 0x401000
	for _, c := range []struct {
		arch *arch
		code string
		want []uint64
	}{
		// MOVQ 0x10(IP), AX; CMPL -0x20(IP), $0; MOVQ 8(SP), AX
		{archByQuantum[1], "488b0510000000" + "833de0ffffff00" + "488b442408", []uint64{pc + 7 + 0x10, pc + 14 - 0x20}},
		// ADRP +1 page, R27; MOVD 16(R27), R0; ADRP -1 page, R1; ADD $5, R1; ADR +8, R2; RET
		{archByQuantum[4], "1b0000b0" + "600b40f9" + "e1fffff0" + "21140091" + "42000010" + "c0035fd6", []uint64{pc + 0x1010, pc - 0x1000 + 5, pc + 24}},
	} {
		code, _ := hex.DecodeString(c.code)
		if got := c.arch.references(code, pc); !slices.Equal(got, c.want) {
			f.Errorf("%s refers to %#x, want %#x", c.code, got, c.want)
		}
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, a := range archByQuantum {
			if addrs := a.references(code, pc); len(addrs) > len(code)/4 {
				t.Errorf("%d references in %d bytes", len(addrs), len(code))
			}
		}
	})
}

// A table of one pair gives its value up to its length and none after; and no table makes the decoder run on.
func FuzzPCValue(f *testing.F) {
	f.Add([]byte{2, 4, 16, 200, 1, 15, 1, 0}, uint8(9), uint8(100))
	f.Fuzz(func(t *testing.T, table []byte, value, length uint8) {
		decodePCValue(bytes.NewReader(table), uint64(length))
		value, length = value%63, length%127+1
		pair := []byte{(value + 1) << 1, length, 0}
		last, past := decodePCValue(bytes.NewReader(pair), uint64(length-1)), decodePCValue(bytes.NewReader(pair), uint64(length))
		if last != int32(value) || past != -1 {
			t.Errorf("%v gives %d and then %d", pair, last, past)
		}
	})
}

func FuzzBuildInfo(f *testing.F) {
	f.Add([]byte("12345678\xff Go buildinf:\x08\x02" + strings.Repeat("\x00", 16) + "\x08go1.24.0\x03abc"))
	f.Fuzz(func(t *testing.T, data []byte) {
		mem := bytes.NewReader(data)
		if at, found := scan(mem, span{0, uint64(len(data))}, isBuildInfo); found {
			version, modules := readBuildInfo(mem, at)
			if !bytes.Contains(data, []byte(version)) || !bytes.Contains(data, []byte(modules)) {
				t.Errorf("%q and %q are not in the data", version, modules)
			}
			if short, _, err := parseVersion(version); err == nil && !strings.HasPrefix(version, short) {
				t.Errorf("%q is taken for %q", version, short)
			}
		}
	})
}
