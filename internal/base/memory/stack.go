package memory

import "runtime"

// deepStack is what a goroutine needs for a call to a model.
const deepStack = 24 << 10

// GrowStack gives a new goroutine a deep stack at once.
// Go would otherwise double it several times, and copy every frame each time.
//
//go:noinline
func GrowStack() {
	var frame [deepStack]byte
	runtime.KeepAlive(&frame)
}
