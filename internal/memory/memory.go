// Package memory gives back to the system what a burst of work leaves behind.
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
)

// TrimAtRest frees unused memory each time the process comes to rest, until ctx ends.
func TrimAtRest(ctx context.Context) {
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
