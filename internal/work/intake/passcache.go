package intake

import (
	"context"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/secret"
)

const passCacheTTL = 10 * time.Second

// passCache remembers the secrets that come from pass, so that not every request, signed or not, starts a process.
// It remembers failures too. The zero value is ready.
type passCache struct {
	mu      sync.Mutex
	entries map[api.Secret]passEntry
}

type passEntry struct {
	value  string
	err    error
	readAt time.Time
}

func (c *passCache) resolve(ctx context.Context, secrets *secret.Resolver, ref api.Secret, baseDir string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[ref]
	if time.Since(entry.readAt) <= passCacheTTL {
		return entry.value, entry.err
	}
	entry.value, entry.err = secrets.Resolve(context.WithoutCancel(ctx), ref, baseDir)
	entry.readAt = time.Now()
	if c.entries == nil {
		c.entries = map[api.Secret]passEntry{}
	}
	c.entries[ref] = entry
	return entry.value, entry.err
}
