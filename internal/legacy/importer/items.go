package importer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"leather/api"
	"leather/internal/base/textx"
	"leather/store"
)

// Item is an item as classic leather's files and routes show it.
type Item struct {
	ID          string          `json:"id"`
	Agent       string          `json:"agent_name,omitempty"`
	Payload     json.RawMessage `json:"payload"`
	EnqueuedAt  int64           `json:"enqueued_at"`
	Attempts    int             `json:"attempt_count"`
	Curing      string          `json:"curing_name,omitempty"`
	Hide        string          `json:"hide_id,omitempty"`
	HideKind    string          `json:"hide_kind,omitempty"`
	Correlation string          `json:"correlation_id,omitempty"`
	Tool        string          `json:"tool_name,omitempty"`
	Target      string          `json:"tool_target,omitempty"`
}

// failedCall is the payload of an item in [store.OutboundDead].
type failedCall struct{ Tool, Target, Error string }

func failedCallOf(queue string, payload json.RawMessage) (call failedCall) {
	if queue == store.OutboundDead {
		_ = json.Unmarshal(payload, &call) // any other payload names no call
	}
	return call
}

// ClassicItem converts an item.
func ClassicItem(it api.Item) Item {
	call := failedCallOf(it.Queue, it.Payload)
	return Item{ID: it.ID, Agent: it.Agent, Payload: it.Payload, EnqueuedAt: it.EnqueuedAt.Unix(), Attempts: it.Attempts,
		Curing: it.Curing, Hide: it.Hide, HideKind: it.HideKind, Correlation: it.Correlation, Tool: call.Tool, Target: call.Target}
}

func parseItem(queue string, line []byte) (api.Item, error) {
	var it Item
	if err := json.Unmarshal(line, &it); err != nil {
		return api.Item{}, err
	}
	if string(it.Payload) == "null" {
		it.Payload = nil
	}
	switch {
	case len(it.Payload) > 0 && it.Payload[0] != '{':
		return api.Item{}, errors.New("its payload is not an object")
	case it.ID == "" && it.Hide == "" && it.Payload == nil:
		return api.Item{}, errors.New("it has no id, hide_id or payload")
	}
	return api.Item{ID: it.ID, Queue: queue, Hide: it.Hide, HideKind: it.HideKind, Correlation: it.Correlation, Curing: it.Curing,
		Agent: it.Agent, Payload: it.Payload, Attempts: it.Attempts, EnqueuedAt: moment(it.EnqueuedAt),
		Error: failedCallOf(queue, it.Payload).Error}, nil
}

// moment leaves a missing time zero, for the store to fill in.
func moment(unix int64) time.Time {
	if unix <= 0 {
		return time.Time{}
	}
	return time.Unix(unix, 0)
}

func (im *importer) queues(ctx context.Context, dir string) error {
	for _, name := range im.find(dir, "*.jsonl") {
		path, queue := filepath.Join(dir, name), strings.TrimSuffix(name, ".jsonl")
		if err := api.CheckQueueName(queue); err != nil {
			im.skip(path, err)
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			im.skip(path, err)
			continue
		}
		if err := im.queue(ctx, queue, path, data); err != nil {
			return err
		}
	}
	return nil
}

// queue imports a file in one transaction, which keeps its order. If it has
// changed since, as when a bad line was mended, only the new items are added.
func (im *importer) queue(ctx context.Context, queue, path string, data []byte) error {
	scope, digest := "classic queue "+queue, store.NewBlob(data).Digest()
	if _, done, err := im.store.Read(ctx).Seen(scope, digest); done || err != nil {
		return err
	}
	var items []store.ImportedItem
	// A poller without a dedup key, or a webhook's redelivery, can repeat an id.
	repeats := map[string]int{}
	for i, line := range bytes.Split(textx.Decode(data), []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		it, err := parseItem(queue, line)
		if err != nil {
			im.skip(fmt.Sprintf("%s:%d", path, i+1), err)
			continue
		}
		key := fmt.Sprint(it.ID, " ", it.EnqueuedAt.Unix(), " ")
		repeats[key]++
		items = append(items, store.ImportedItem{Key: fmt.Sprint(key, repeats[key]), Item: it})
	}
	imported, err := im.store.ImportItems(ctx, scope, items)
	if err != nil {
		return err
	}
	im.Items += imported
	return im.store.MarkImported(ctx, scope, digest)
}

// SeedWorkers tells each Worker the keys of its imported items that still wait,
// so that its first poll does not queue them again.
func SeedWorkers(ctx context.Context, st *store.Store) error {
	workers, err := st.Read(ctx).Resources(api.KindWorker)
	if err != nil {
		return err
	}
	for _, obj := range workers {
		w, ok := obj.(*api.Worker)
		if !ok || w.Spec.Output.DedupKey == "" {
			continue
		}
		items, err := st.Read(ctx).Waiting(w.Spec.Output.Queue, math.MaxInt32)
		if err != nil {
			return err
		}
		var keys []string
		for _, it := range items {
			if key, own := strings.CutPrefix(it.ID, w.Name+"-"); own {
				keys = append(keys, key)
			}
		}
		if err := st.MarkImported(ctx, w.Ref().String(), keys...); err != nil {
			return err
		}
	}
	return nil
}
