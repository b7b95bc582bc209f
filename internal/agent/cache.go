package agent

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"leather/internal/base/textx"
)

// maxCacheFilesRead bounds the work of [CacheStats].
const maxCacheFilesRead = 1000

// cacheEntry is the content of a file in the cache.
type cacheEntry struct {
	Value string `json:"value"`
	// ExpiresAt is in Unix seconds; 0 is never.
	ExpiresAt int64 `json:"expires_at"`
}

func (e cacheEntry) expired() bool { return e.ExpiresAt != 0 && time.Now().Unix() >= e.ExpiresAt }

func readCacheEntry(path string) (entry cacheEntry, size int, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &entry)
	}
	return entry, len(data), err
}

// responseCache keeps an agent's answers as files in a directory.
type responseCache struct {
	dir string
	// ttl is 0 for answers that never expire.
	ttl time.Duration
}

// get returns the answer under a key, or "".
func (c responseCache) get(key string) string {
	path := filepath.Join(c.dir, key)
	entry, _, err := readCacheEntry(path)
	if err != nil {
		return ""
	}
	// An entry that would outlast the TTL was stored under a longer one, or by a clock that was ahead.
	if entry.expired() || c.ttl > 0 && entry.ExpiresAt > time.Now().Add(c.ttl).Unix() {
		_ = os.Remove(path)
		return ""
	}
	return entry.Value
}

func (c responseCache) put(key, answer string) error {
	entry := cacheEntry{Value: answer}
	if c.ttl > 0 {
		entry.ExpiresAt = time.Now().Add(c.ttl).Unix()
	}
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	// A reader takes a half-written file for a miss, so nothing more than a plain write is needed.
	return os.WriteFile(filepath.Join(c.dir, key), data, 0o600)
}

// cacheKey returns the name of the run's file in the cache, or "" if it uses none.
func (r *run) cacheKey(system string) string {
	if r.cache.dir == "" || !r.def.Cache.Enabled || r.task.Chat != nil {
		return ""
	}
	var user []string
	if r.def.Cache.Key != "" {
		system = ""
		user = []string{r.render(r.def.Cache.Key)}
	} else {
		for _, t := range r.def.Turns {
			user = append(user, r.render(t.Prompt))
		}
	}
	if r.task.Message != "" {
		user = append(user, r.task.Message)
	}
	for _, in := range r.task.Inputs {
		user = append(user, fmt.Sprintf("%s %x", in.From, sha256.Sum256(in.Content)))
		if in.Name != "" {
			user = append(user, in.Name)
		}
		for _, image := range in.Images {
			user = append(user, fmt.Sprintf("%x", sha256.Sum256(image.Data)))
		}
	}
	sum := sha256.New()
	for _, part := range []string{r.def.Name, system, strings.Join(user, "\x01"), r.fingerprint()} {
		fmt.Fprintf(sum, "%s\x00", part)
	}
	return fmt.Sprintf("%x.json", sum.Sum(nil))
}

// fingerprint returns all that shapes an answer besides the rendered prompts: the agent's revision,
// what a Lifecycle or a command has laid over it, and the tools that its servers have now.
func (r *run) fingerprint() string {
	d := r.def
	// If a server is down, the key is a different one, and the run goes on to wait for the server.
	names, _, _ := d.Check(r.runner.Tools)
	// A definition is stored as JSON, so none of its parts fails to encode.
	design, _ := json.Marshal([]any{
		d.Revision, d.Library.Hash(), d.Model, d.SystemPrompt, d.Turns, d.Scope, names, d.Workspace.Dir,
		d.Temperature, d.TopP, d.Thinking, d.ReasoningEffort, d.OutputSchema,
	})
	return textx.CanonicalJSON(design)
}

// cached returns the answer that the cache holds, or held when the run began.
func (r *run) cached(key string) (string, bool) {
	if step := r.journal.take(StepCache); step != nil {
		return step.Text, true
	}
	if key == "" || !r.journal.live() {
		return "", false
	}
	answer := r.cache.get(key)
	if answer == "" {
		return "", false
	}
	r.journal.addDurable(Step{Kind: StepCache, Text: answer})
	r.log(slog.LevelInfo, "cache hit")
	r.log(slog.LevelInfo, "agent response content", "content", answer)
	return answer, true
}

// CacheUsage is the size of a response cache, in the form of the HTTP API.
type CacheUsage struct {
	Dir       string `json:"dir"`
	Entries   int    `json:"entry_count"`
	Expired   int    `json:"expired_count"`
	SizeBytes int64  `json:"size_bytes"`
	// Capped says that there are more than 1000 entries, and only those are counted.
	Capped bool `json:"capped,omitempty"`
}

// CacheStats measures the cache in dir, which need not exist.
func CacheStats(dir string) (CacheUsage, error) {
	usage := CacheUsage{Dir: dir}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return usage, fmt.Errorf("read the cache: %w", err)
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		if usage.Entries == maxCacheFilesRead {
			usage.Capped = true
			break
		}
		entry, size, err := readCacheEntry(filepath.Join(dir, file.Name()))
		usage.Entries++
		usage.SizeBytes += int64(size)
		if err != nil || entry.expired() {
			usage.Expired++
		}
	}
	return usage, nil
}
