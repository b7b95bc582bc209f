package work

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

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
	// UID tells the worker from an earlier one of its name. A store of format 3 has none.
	UID string `json:"uid,omitempty"`
	// Literals is from [literalsOf].
	Literals string `json:"literals,omitempty"`
}

func pollKey(worker string) string { return "poll/" + worker }

// seenKeys is a worker's [poll.Memory] within a transaction.
type seenKeys struct {
	tx    *store.Tx
	scope string
}

func (s seenKeys) Note(key string) (string, bool, error) { return s.tx.Seen(s.scope, key) }

func (s seenKeys) SetNote(key, note string) error { return s.tx.SetNote(s.scope, key, note) }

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
func inherit(tx *store.Tx, w *api.Worker, literals string) error {
	var mark pollMark
	found, err := tx.Mark(pollKey(w.Name), &mark)
	if err != nil || mark.UID == w.UID && mark.Literals == literals {
		return err
	}
	isNew := !found || mark.UID != "" && mark.UID != w.UID
	if isNew {
		mark, err = takeOver(tx, w, literals, mark)
		if err != nil {
			return err
		}
	}
	if err := tx.ForgetDeletedWorker(w.Name); err != nil {
		return err
	}
	mark.UID, mark.Literals = w.UID, literals
	return tx.SetMark(pollKey(w.Name), mark)
}

// takeOver copies the keys of w's predecessor, and returns its mark. If there is none, it returns own.
func takeOver(tx *store.Tx, w *api.Worker, literals string, own pollMark) (pollMark, error) {
	candidates, err := tx.Predecessors(w)
	if err != nil {
		return own, err
	}
	for _, past := range candidates {
		var mark pollMark
		found, err := tx.Mark(pollKey(past.Name), &mark)
		if err != nil || found && past.Name == w.Name {
			return own, err
		}
		isAsNew := past.Deleted.IsZero() && !mark.Polled && mark.Items == 0
		if !found || isAsNew || mark.Literals != "" && mark.Literals != literals {
			continue
		}
		from := api.Ref{Kind: api.KindWorker, Name: past.Name}
		if err := tx.CopySeen(from.String(), w.Ref().String()); err != nil {
			return own, err
		}
		if err := tx.ForgetDeletedWorker(past.Name); err != nil {
			return own, err
		}
		message := fmt.Sprintf("carries on from %s, which polled the same address; leather reset starts afresh", from)
		return mark, tx.AddEvent(w.Ref(), api.EventNormal, "Inherited", message)
	}
	return own, nil
}

// Reset returns the edit that makes a worker forget all that it has seen, and poll at once.
func Reset(w *api.Worker) store.Edit {
	edit := raise(w)
	edit.ForgetSeen = w.Ref().String()
	edit.Marks = map[string]any{pollKey(w.Name): pollMark{UID: w.UID}}
	return edit
}
