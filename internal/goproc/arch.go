package goproc

import "golang.org/x/arch/x86/x86asm"

// An arch holds what differs between architectures.
type arch struct {
	quantum uint64 // the unit of PC deltas
	// usesLR says that a call leaves its return address in a register, which the callee saves at the bottom of its frame.
	// Otherwise the call pushes it, above the callee's frame.
	usesLR bool
	// references lists, in order, the addresses that the code at pc forms relative to itself.
	references func(code []byte, pc uint64) []uint64
}

// Other architectures share arm64's quantum, but their code yields no references, so they are refused.
var archByQuantum = map[byte]*arch{
	1: {quantum: 1, references: referencesAMD64},
	4: {quantum: 4, usesLR: true, references: referencesARM64},
}

func referencesAMD64(code []byte, pc uint64) (addrs []uint64) {
	for len(code) > 0 {
		inst, err := x86asm.Decode(code, 64)
		if err != nil {
			break
		}
		code, pc = code[inst.Len:], pc+uint64(inst.Len)
		for _, arg := range inst.Args {
			if mem, ok := arg.(x86asm.Mem); ok && mem.Base == x86asm.RIP {
				addrs = append(addrs, pc+uint64(int32(mem.Disp)))
			}
		}
	}
	return addrs
}

// referencesARM64 finds each ADRP, which gives a 4 KiB page, and adds the offset in the next instruction.
// Go emits the two together. An external linker may make the first an ADR, and the pair a NOP and an ADR.
func referencesARM64(code []byte, pc uint64) (addrs []uint64) {
	for ; len(code) >= 8; code, pc = code[4:], pc+4 {
		first, next := le.Uint32(code), le.Uint32(code[4:])
		if first&0x1f000000 != 0x10000000 {
			continue
		}
		immediate := uint64(int32(first<<8)>>13<<2 | int32(first>>29&3))
		addr := pc + immediate
		if first>>31 == 1 {
			addr = pc&^0xfff + immediate<<12
		}
		if offset := uint64(next >> 10 & 0xfff); addr&0xfff == 0 && next>>5&31 == first&31 {
			switch {
			case next&0xffc00000 == 0x91000000: // ADD
				addr += offset
			case next&0x3f000000 == 0x39000000: // a load or store, whose offset counts in its own size
				addr += offset << (next >> 30)
			}
		}
		addrs = append(addrs, addr)
	}
	return addrs
}
