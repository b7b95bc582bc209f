package intake

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/work/intake/poll"
	"leather/store"
)

// pollMark is what a worker keeps between polls.
type pollMark struct {
	Validators poll.Validators `json:"validators"`
	Polled     bool            `json:"polled"`
	Items      int64           `json:"items"`
	// ReadThrough says that the worker has once reached the last page, so that its baseline covers them all.
	ReadThrough bool `json:"readThrough,omitempty"`
	// Mailbox is nil unless the worker has read one.
	Mailbox *mailCursor `json:"mailbox,omitempty"`
	// UID tells the worker from an earlier one of its name. A store of format 3 has none.
	UID string `json:"uid,omitempty"`
	// Literals is from [literalsOf].
	Literals string `json:"literals,omitempty"`
}

func pollKey(worker string) string { return "poll/" + worker }

func (p *poller) mark(ctx context.Context) (mark pollMark, err error) {
	_, err = p.store.Read(ctx).Mark(pollKey(p.worker.Name), &mark)
	return mark, err
}

// seenKeys is a worker's [poll.Memory]. It reads what is stored, and collects what is to be added.
type seenKeys struct {
	reader store.Reader
	scope  string
	added  map[string]string
}

func (s seenKeys) Note(key string) (string, bool, error) {
	if note, ok := s.added[key]; ok {
		return note, true, nil
	}
	return s.reader.Seen(s.scope, key)
}

func (s seenKeys) SetNote(key, note string) error {
	s.added[key] = note
	return nil
}

func (s seenKeys) toStore() (keys []store.SeenKey) {
	for _, key := range slices.Sorted(maps.Keys(s.added)) {
		keys = append(keys, store.SeenKey{Scope: s.scope, Key: key, Note: s.added[key], Replace: true})
	}
	return keys
}

// ItemsQueued counts the items that a worker has queued.
func ItemsQueued(r store.Reader, worker string) (int64, error) {
	var mark pollMark
	_, err := r.Mark(pollKey(worker), &mark)
	return mark.Items, err
}

// literalsOf returns a digest of the credentials that are written in a worker's file, which its address leaves out.
func literalsOf(ctx context.Context, w *api.Worker, secrets *secret.Resolver) (string, error) {
	sum := sha256.New()
	for _, v := range api.WorkerLiterals(w) {
		text, err := secrets.Value(ctx, v, w.Origin.BaseDir)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(sum, text)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// inherit gives a new worker what its predecessor at the same address has seen, so that a rename repeats nothing.
// With no predecessor, it keeps whatever is stored under its name.
func inherit(ctx context.Context, st *store.Store, w *api.Worker, literals string) error {
	var mark pollMark
	_, err := st.Read(ctx).Mark(pollKey(w.Name), &mark)
	if err != nil || mark.UID == w.UID && mark.Literals == literals {
		return err
	}
	return st.StartWorker(ctx, w.Name, func(r store.Reader) (from string, effects store.Effects, err error) {
		var mark pollMark
		found, err := r.Mark(pollKey(w.Name), &mark)
		if err != nil {
			return "", effects, err
		}
		isNew := !found || mark.UID != "" && mark.UID != w.UID
		if isNew {
			from, mark, err = predecessor(r, w, literals, mark)
		}
		if from != "" {
			message := fmt.Sprintf("carries on from worker/%s, which polled the same address; leather reset starts afresh", from)
			effects.AddEvent(w.Ref(), "Inherited", message)
		}
		mark.UID, mark.Literals = w.UID, literals
		effects.Marks = map[string]any{pollKey(w.Name): mark}
		return from, effects, err
	})
}

// predecessor returns the worker that w carries on from, and its mark. If there is none, it returns own.
func predecessor(r store.Reader, w *api.Worker, literals string, own pollMark) (name string, _ pollMark, _ error) {
	candidates, err := r.Predecessors(w)
	if err != nil {
		return "", own, err
	}
	for _, past := range candidates {
		var mark pollMark
		found, err := r.Mark(pollKey(past.Name), &mark)
		if err != nil || found && past.Name == w.Name {
			return "", own, err
		}
		isAsNew := past.Deleted.IsZero() && !mark.Polled && mark.Items == 0
		if found && !isAsNew && (mark.Literals == "" || mark.Literals == literals) {
			return past.Name, mark, nil
		}
	}
	return "", own, nil
}

// ResetWorker returns the edit that makes a worker forget all that it has seen.
func ResetWorker(w *api.Worker) (edit store.Edit) {
	edit.ForgetSeen = w.Ref().String()
	edit.Marks = map[string]any{pollKey(w.Name): pollMark{UID: w.UID}}
	return edit
}
