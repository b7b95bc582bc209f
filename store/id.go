package store

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"
)

// Ids count up from a random start: eight random hex digits would collide
// within a minute at full speed, and a count keeps them in order.
var (
	idStart = rand.Uint32() >> 1
	idCount atomic.Uint32
)

const maxIDPrefix = 64

// NewID returns an id such as run_20260102_1504_0a1b2c3d, in local time. In
// the prefix, characters outside a-z, 0-9 and _ become _.
func NewID(prefix string) string {
	prefix = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(prefix))
	prefix = prefix[:min(len(prefix), maxIDPrefix)]
	return fmt.Sprintf("%s_%s_%08x", prefix, time.Now().Format("20060102_1504"), idStart+idCount.Add(1))
}
