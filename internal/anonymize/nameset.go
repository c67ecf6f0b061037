package anonymize

import "hash/maphash"

// A nameSet is a Bloom filter, so that any number of names takes the same 2 MiB. It never
// forgets a name. It mistakes another word for one, which then is replaced too, about
// twice in a billion lookups at 100,000 names, and once in a thousand at a million.
type nameSet struct {
	seed maphash.Seed
	bits []uint64
}

const (
	nameSetBits   = 1 << 24
	nameSetProbes = 6
)

func newNameSet() nameSet { return nameSet{maphash.MakeSeed(), make([]uint64, nameSetBits/64)} }

func (s nameSet) probes(name string) (bits [nameSetProbes]uint32) {
	hash := maphash.String(s.seed, name)
	for i := range bits {
		bits[i] = (uint32(hash) + uint32(i)*(uint32(hash>>32)|1)) % nameSetBits
	}
	return bits
}

func (s nameSet) add(name string) {
	for _, bit := range s.probes(name) {
		s.bits[bit/64] |= 1 << (bit % 64)
	}
}

func (s nameSet) has(name string) bool {
	for _, bit := range s.probes(name) {
		if s.bits[bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	return true
}
