// Work in a function that another is inlined into.
package main

var sink uint64

func mix(value uint64) uint64 {
	sink ^= value >> 13
	return value * 0x9e3779b97f4a7c15
}

//go:noinline
func total(value uint64) uint64 {
	for i := uint64(0); i < 1000000; i++ {
		value += mix(value) % (i | 1)
	}
	return value
}

func main() {
	for i := uint64(0); i < 40; i++ {
		sink += total(i)
	}
}
