package wasm

import (
	"crypto/rand"
	"encoding/binary"
	mathrand "math/rand/v2"
)

// The layout of the ChaCha8 generator that Go's runtime keeps for map seeds and math/rand: a block
// of output, the seed, the place in the block, the block's usable length, and the block's counter.
const (
	generatorBlock = 32 * 8
	generatorSeed  = 32
	generatorSize  = generatorBlock + generatorSeed + 3*4
)

// findGenerators returns the addresses of the generators in a Go module's memory. It knows one by
// its block being the output of its seed, so it takes nothing else for one.
func findGenerators(memory []byte) (addresses []uint32) {
	le := binary.LittleEndian
	for at := 0; at+generatorSize <= len(memory); at += 8 {
		state := memory[at+generatorBlock+generatorSeed:]
		length := le.Uint32(state[4:])
		if length != 32 && length != 28 {
			continue
		}
		place, counter := le.Uint32(state), le.Uint32(state[8:])
		if place > length || counter > 12 || counter%4 != 0 {
			continue
		}
		generator := mathrand.NewChaCha8([generatorSeed]byte(memory[at+generatorBlock:]))
		for range counter / 4 * 32 {
			generator.Uint64()
		}
		if generator.Uint64() == le.Uint64(memory[at:]) && generator.Uint64() == le.Uint64(memory[at+8:]) {
			addresses = append(addresses, uint32(at))
		}
	}
	return addresses
}

func reseed(memory []byte, generators []uint32) {
	for _, at := range generators {
		_, _ = rand.Read(memory[at : at+generatorBlock+generatorSeed]) // It never fails.
	}
}
