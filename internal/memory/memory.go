// Package memory gives back to the system what a burst of work leaves behind.
//
// Go keeps up to twice the live heap, ready for the next burst, and collects
// only every two minutes while nothing happens. A server is at rest for most of
// its life, often on a small machine.
package memory

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	period = 2 * time.Second
	// A process that allocates less than quietBytes in a period is at rest.
	quietBytes = 256 << 10
	// Less than worthBytes is not worth a collection.
	worthBytes = 2 << 20
)

// TrimAtRest frees unused memory each time the process comes to rest, until ctx ends.
func TrimAtRest(ctx context.Context) {
	tick := time.NewTicker(period)
	defer tick.Stop()
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	for p := new(pace); ; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
		if metrics.Read(allocated); p.due(allocated[0].Value.Uint64()) {
			debug.FreeOSMemory()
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
