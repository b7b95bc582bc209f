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
	var rest restDetector
	for {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
		if rest.trimDue(allocated()) {
			runtime.GC() // it takes two collections to empty a sync.Pool
			debug.FreeOSMemory()
			tick.Reset(period)
		}
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// restDetector holds the total of bytes allocated at the last check and at the last trim.
type restDetector struct{ checked, trimmed uint64 }

// trimDue reports whether the process has come to rest after enough work, and if so counts that as a trim.
func (d *restDetector) trimDue(allocated uint64) bool {
	quiet := allocated-d.checked < quietBytes
	d.checked = allocated
	if !quiet || allocated-d.trimmed < worthCollecting {
		return false
	}
	d.trimmed = allocated
	return true
}
