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

	"golang.org/x/sys/unix"
)

const (
	// Starting is a burst that is sure to end, so its end is looked for more often.
	firstPeriod = 250 * time.Millisecond
	period      = 5 * time.Second
	// A process that allocates less than quietBytes in a period is at rest.
	quietBytes = 256 << 10
	// So many bytes allocated are a sign of work that is worth tidying up after.
	worthCollecting = 2 << 20
	worthUnmapping  = 64 << 10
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
	headroom := make([]byte, headroomBytes)
	defer runtime.KeepAlive(headroom)
	_ = unix.Madvise(headroom, unix.MADV_DONTNEED) // Go may have touched it, to clear it
	tick := time.NewTicker(firstPeriod)
	defer tick.Stop()
	collect, unmap := pace{worth: worthCollecting}, pace{worth: worthUnmapping}
	for {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
		total := allocated()
		collected := collect.due(total)
		if collected {
			runtime.GC() // it takes two collections to empty a sync.Pool
			debug.FreeOSMemory()
			tick.Reset(period)
		}
		if unmap.due(total) || collected {
			unmapProgram()
			unmap.trimmed = allocated() // its own work is no cause for more
		}
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// pace holds the total of bytes allocated at the last look and at the last trim, and how many more are worth another.
type pace struct{ looked, trimmed, worth uint64 }

func (p *pace) due(allocated uint64) bool {
	quiet := allocated-p.looked < quietBytes
	p.looked = allocated
	if !quiet || allocated-p.trimmed < p.worth {
		return false
	}
	p.trimmed = allocated
	return true
}
