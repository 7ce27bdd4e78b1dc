//go:build !amd64 || purego

package deflate

import "unsafe"

var useAssemblyLoop = false

func runAssemblyLoop(*decoder, unsafe.Pointer, uintptr) (unsafe.Pointer, uintptr, stopReason) {
	panic("deflate: no assembly loop for this platform")
}

func runTokenLoop(*tokenizer, int) {
	panic("deflate: no assembly loop for this platform")
}

func copyTokens(unsafe.Pointer, uintptr, []uint16) (unsafe.Pointer, int) {
	panic("deflate: no assembly loop for this platform")
}
