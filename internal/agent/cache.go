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

// cacheKey returns the name of the run's file in the cache, or "" if it uses none.
func (r *run) cacheKey(system string) string {
	if r.runner.CacheDir == "" || !r.def.Cache.Enabled {
		return ""
	}
	var user []string
	if r.def.Cache.Key != "" {
		system, user = "", []string{r.render(r.def.Cache.Key)}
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
	}
	sum := sha256.New()
	for _, part := range []string{r.def.Name, system, strings.Join(user, "\x01"), r.design()} {
		fmt.Fprintf(sum, "%s\x00", part)
	}
	return fmt.Sprintf("%x.json", sum.Sum(nil))
}

// design returns all that shapes an answer besides the rendered prompts: the agent's revision,
// what a Lifecycle or a command has laid over it, and the tools that its servers have now.
func (r *run) design() string {
	d := r.def
	names, _, _ := d.Check(r.runner.Tools) // If a server is down, the key is another, and the run goes on to wait for it.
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
	path := filepath.Join(r.runner.CacheDir, key)
	entry, _, err := readCacheEntry(path)
	if err != nil || entry.Value == "" {
		return "", false
	}
	// An entry that would outlast the TTL was stored under a longer one, or by a clock that was ahead.
	ttl := r.def.Cache.TTL.Std()
	if entry.expired() || ttl > 0 && entry.ExpiresAt > time.Now().Add(ttl).Unix() {
		_ = os.Remove(path)
		return "", false
	}
	r.journal.keep(Step{Kind: StepCache, Text: entry.Value})
	r.log(slog.LevelInfo, "cache hit")
	r.log(slog.LevelInfo, "agent response content", "content", entry.Value)
	return entry.Value, true
}

func (r *run) remember(key, answer string) {
	entry := cacheEntry{Value: answer}
	if ttl := r.def.Cache.TTL.Std(); ttl > 0 {
		entry.ExpiresAt = time.Now().Add(ttl).Unix()
	}
	// A reader takes a half-written file for a miss, so nothing more than a plain write is needed.
	data, err := json.Marshal(entry)
	if err = errors.Join(err, os.MkdirAll(r.runner.CacheDir, 0o700)); err == nil {
		err = os.WriteFile(filepath.Join(r.runner.CacheDir, key), data, 0o600)
	}
	if err != nil {
		r.log(slog.LevelWarn, "cache write failed", "error", err)
	}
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
		if usage.Capped = usage.Entries == maxCacheFilesRead; usage.Capped {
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
