// Package memory gives a server room for a burst of work, and gives back to the system what the burst leaves behind.
//
// Go keeps up to twice the live heap, ready for the next burst, and collects
// only every two minutes while nothing happens. A server is at rest for most of
// its life, often on a small machine.
package memory

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// Starting is a burst that is sure to end, so its end is looked for more often.
	firstPeriod = 250 * time.Millisecond
	period      = 5 * time.Second
	// A process that allocates less than quietBytes in a period is at rest.
	quietBytes = 256 << 10
	// Less than worthBytes is not worth a collection.
	worthBytes = 2 << 20
	// A server's live heap is so small that Go would collect every few items of a burst.
	// headroomBytes, allocated and never touched, are that much more room between collections.
	headroomBytes = 8 << 20
)

// Manage frees unused memory each time the process comes to rest, until stop is called.
func Manage() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { trimAtRest(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func trimAtRest(ctx context.Context) {
	defer runtime.KeepAlive(make([]byte, headroomBytes))
	tick := time.NewTicker(firstPeriod)
	defer tick.Stop()
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	for p := new(pace); ; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
		if metrics.Read(allocated); p.due(allocated[0].Value.Uint64()) {
			runtime.GC() // it takes two collections to empty a sync.Pool
			debug.FreeOSMemory()
			unmapProgram()
			tick.Reset(period)
		}
	}
}

// pace holds the total of bytes allocated at the last look, and at the last trim.
type pace struct{ looked, trimmed uint64 }

func (p *pace) due(allocated uint64) bool {
	quiet := allocated-p.looked < quietBytes
	p.looked = allocated
	if !quiet || allocated-p.trimmed < worthBytes {
		return false
	}
	p.trimmed = allocated
	return true
}
