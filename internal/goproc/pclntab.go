package goproc

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
)

// The function table is searched where it lies, as symtab.go does: loading it would take as much memory as the sidecar has.

// A function is the runtime's _func.
type function struct {
	addr               uint64 // of the _func
	code               span
	nameOff, startLine uint64
	pcsp, pcfile, pcln uint64
	npcdata, cuOffset  uint64
	id, flag           byte
	nfuncdata          uint64
}

// From internal/abi/symtab.go.
const (
	funcSize = 44

	flagTopFrame = 1
	flagSPWrite  = 2

	pcdataInlTreeIndex = 2
	funcdataInlTree    = 3
	funcdataWrapInfo   = 7
)

var errBadPC = fmt.Errorf("%w: a PC is in no function", ErrTorn)

// function reads the i-th function.
func (c *constants) function(i uint64) function {
	m := &c.p.module
	entry := c.bytes(m.ftab+8*i, 12) // and the next one's start
	addr := m.pclntable + uint64(le.Uint32(entry[4:]))
	data := c.bytes(addr, funcSize)
	at := func(offset int) uint64 { return uint64(le.Uint32(data[offset:])) }
	return function{
		addr: addr, code: span{m.textStart + uint64(le.Uint32(entry)), m.textStart + uint64(le.Uint32(entry[8:]))},
		nameOff: at(4), pcsp: at(16), pcfile: at(20), pcln: at(24), npcdata: at(28), cuOffset: at(32), startLine: at(36),
		id: data[40], flag: data[41], nfuncdata: uint64(data[43]),
	}
}

// findFunc follows findfunc: findfunctab has a bucket for each 4 KiB of text, with an index into ftab for each 256 bytes.
func (c *constants) findFunc(pc uint64) function {
	if m := &c.p.module; m.text.has(pc) {
		offset := pc - m.text.lo
		bucket := c.bytes(m.findfunctab+offset/4096*20, 20)
		first := uint64(le.Uint32(bucket)) + uint64(bucket[4+offset%4096/256])
		for i := first; i < min(first+256, m.functions); i++ {
			if m.textStart+c.uint32(m.ftab+8*(i+1)) > pc {
				return c.function(i)
			}
		}
	}
	c.fail(errBadPC)
	return function{}
}

func (c *constants) funcName(nameOff uint64) string {
	return c.cString(c.p.module.funcnametab + nameOff)
}

// funcdata is the address of one of a function's tables, or 0.
func (c *constants) funcdata(f function, i uint64) uint64 {
	if i < f.nfuncdata {
		if offset := c.uint32(f.addr + funcSize + 4*(f.npcdata+i)); offset != 1<<32-1 {
			return c.p.module.gofunc + offset
		}
	}
	return 0
}

// pcValue is what one of a function's tables says of pc, or -1.
func (c *constants) pcValue(f function, table, pc uint64) int32 {
	if table == 0 {
		return -1
	}
	m := &c.p.module
	return decodePCValue(&stream{c: c, next: m.pctab + table}, (pc-f.code.lo)/m.arch.quantum)
}

// decodePCValue follows step: a table is pairs of a change in the value and the number of quanta for which that value holds.
func decodePCValue(table io.ByteReader, target uint64) int32 {
	value := int32(-1)
	for pc := uint64(0); ; {
		change, err := binary.ReadVarint(table)
		if err != nil || change == 0 && pc != 0 {
			return -1
		}
		length, err := binary.ReadUvarint(table)
		if err != nil || length == 0 && change == 0 {
			return -1
		}
		if value, pc = value+int32(change), pc+length; target < pc {
			return value
		}
	}
}

// A site is all that the table says of one PC.
type site struct {
	calls     []call // innermost first; all but the last are inlined
	frameSize int32  // less the return address that a call pushes; -1 if the function is not Go's
	flag      byte
	wrapped   uint64 // the function that the wrapper of a go statement calls, if it is known
}

// A call is a place in a function's source.
type call struct {
	pc, entry        uint64
	symbol           string // with the shapes of any type arguments, as profiles have it
	name             string // with "[...]" for them
	file             string
	line, startLine  int
	inlined, wrapper bool
}

func (s *site) function() *call { return &s.calls[len(s.calls)-1] }

// maxSites bounds the cache, at about 1 MiB. Goroutines mostly stand at the same few hundred PCs.
const maxSites = 2048

// site looks pc up, through the process's cache. For a return address, pass pc-1.
func (r *Reader) site(pc uint64) (*site, error) {
	p := r.p
	p.mu.Lock()
	s := p.sites[pc]
	p.mu.Unlock()
	if s != nil {
		return s, nil
	}
	s, err := r.readSite(pc)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.sites) >= maxSites {
		for evicted := range p.sites {
			delete(p.sites, evicted)
			break
		}
	}
	p.sites[pc] = s
	return s, nil
}

// readSite follows symtabinl.go: an inlined call names the PC that stands for its place in its caller.
func (r *Reader) readSite(pc uint64) (*site, error) {
	const inlinedCallSize, maxInlining = 16, 100
	c, wrapperID := r.constants(), r.p.runtime.wrapperID
	f := c.findFunc(pc)
	s := &site{frameSize: c.pcValue(f, f.pcsp, pc), flag: f.flag}
	if info := c.funcdata(f, funcdataWrapInfo); info != 0 {
		s.wrapped = r.p.module.textStart + c.uint32(info)
	}
	tree, indexes := c.funcdata(f, funcdataInlTree), uint64(0)
	if tree != 0 && f.npcdata > pcdataInlTreeIndex {
		indexes = c.uint32(f.addr + funcSize + 4*pcdataInlTreeIndex)
	}
	for c.err == nil && f.code.has(pc) && len(s.calls) < maxInlining {
		k := call{pc: pc, entry: f.code.lo}
		k.file, k.line = c.fileLine(f, pc)
		id, nameOff, startLine := f.id, f.nameOff, f.startLine
		if i := c.pcValue(f, indexes, pc); i >= 0 {
			at := tree + uint64(i)*inlinedCallSize
			id, nameOff, startLine = c.bytes(at, 1)[0], c.uint32(at+4), c.uint32(at+12)
			k.inlined, pc = true, f.code.lo+c.uint32(at+8)
		}
		k.symbol, k.startLine, k.wrapper = c.funcName(nameOff), int(startLine), id == wrapperID
		k.name = elideTypeArguments(k.symbol)
		if s.calls = append(s.calls, k); !k.inlined && c.err == nil {
			return s, nil
		}
	}
	c.fail(errBadPC)
	return nil, c.err
}

func (c *constants) fileLine(f function, pc uint64) (string, int) {
	m := &c.p.module
	file, line := c.pcValue(f, f.pcfile, pc), c.pcValue(f, f.pcln, pc)
	if file < 0 || line < 0 {
		return "?", 0
	}
	return c.cString(m.filetab + c.uint32(m.cutab+4*(f.cuOffset+uint64(file)))), int(line)
}

// elideTypeArguments follows funcNameForPrint.
func elideTypeArguments(symbol string) string {
	i, j := strings.IndexByte(symbol, '['), strings.LastIndexByte(symbol, ']')
	if i < 0 || j < i {
		return symbol
	}
	return symbol[:i] + "[...]" + symbol[j+1:]
}
