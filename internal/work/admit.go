package work

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/base/expr"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
	"leather/internal/work/clock"
	"leather/internal/work/derive"
	"leather/internal/work/retry"
	"leather/internal/work/scope"
	"leather/store"
)

// maxKeyBytes is the longest key that is kept as it is. A longer one ends in its digest.
const maxKeyBytes = 256

// Admit keeps the flow control of a curing at work on the items that arrive, whether or not any can run.
func (cs *Consumers) Admit(c *api.Curing) {
	if !c.Spec.Sorts() {
		cs.StopAdmitting(c.Ref())
		return
	}
	r := cs.runner
	a := &admitter{store: r.store, log: r.settler.log, secrets: r.settler.secrets, counted: r.budgets.Counted, want: curingWant(c)}
	cs.tasks.Ensure("admit "+c.Ref().String(), fmt.Sprintf("%#v", a.want), a.loop)
}

// StopAdmitting leaves the items that arrive for a curing unsorted.
func (cs *Consumers) StopAdmitting(owner api.Ref) { cs.tasks.Stop("admit " + owner.String()) }

// admitter works out the keys of one curing's items, outside the store's writer, and has the store sort and drop them.
type admitter struct {
	store   *store.Store
	log     *slog.Logger
	secrets *secret.Resolver
	counted func(api.Ref)
	want    store.Want
	// regrouped is set once the items that were sorted under an earlier spec have been put back.
	regrouped bool
}

func (a *admitter) loop(ctx context.Context) {
	changed, stop := a.store.Watch(a.want.Topic())
	defer stop()
	for failures := 0; ctx.Err() == nil; {
		var again time.Time
		err := a.admitAll(ctx)
		if err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			if failures%retry.LogEvery == 0 && !errors.Is(err, errEdited) {
				a.log.Error("cannot apply flow control; trying again", "resource", a.want.Flow.Owner.String(), "error", err)
			}
			failures++
			again = a.store.Now().Add(retry.StorePause)
		}
		select {
		case <-changed:
		case <-clock.At(again, a.store.Now()):
		case <-ctx.Done():
		}
	}
}

func (a *admitter) admitAll(ctx context.Context) error {
	current := store.Fenced(ctx, func(r store.Reader) error { return checkFlowCurrent(r, a.want) })
	if !a.regrouped {
		if err := a.store.Regroup(current, a.want); err != nil {
			return err
		}
		a.regrouped = true
	}
	for {
		r := a.store.Read(ctx)
		items, err := r.Unsorted(a.want)
		if err != nil || len(items) == 0 {
			return err
		}
		keys, err := a.keysOf(r, items)
		if err != nil {
			return err
		}
		if err := a.store.Admit(current, a.want, keys); err != nil {
			return err
		}
		a.counted(a.want.Flow.Owner)
	}
}

func (a *admitter) keysOf(r store.Reader, items []*store.Item) (map[string]store.Key, error) {
	keys := map[string]store.Key{}
	for _, it := range items {
		if !a.want.Flow.LacksKey(it) {
			continue
		}
		key, err := a.keyOf(scope.Stored(r, derive.Keeping(r.Context(), a.store), it.Item))
		if err != nil {
			return nil, err
		}
		keys[it.ID] = key
	}
	return keys, nil
}

// keyOf returns an error only if the store could not be read for now, which is no fault of the item.
func (a *admitter) keyOf(it scope.Item) (key store.Key, unread error) {
	note := func(err error) error {
		_, unreadable := errors.AsType[*document.Error](err)
		if err != nil && !unreadable && !errors.Is(err, scope.ErrHideMissing) && !errors.Is(err, store.ErrAltered) {
			unread = err
		}
		return err
	}
	watched := it
	watched.Hide = func() (*api.Hide, error) {
		hide, err := it.Hide()
		return hide, note(err)
	}
	watched.Content = func() ([]byte, error) {
		content, err := it.Content()
		return content, note(err)
	}
	watched.Document = func() (*document.Document, error) {
		d, err := it.Document()
		return d, note(err)
	}
	text, err := expr.Filler{Source: scope.New(watched)}.Plain(a.want.Flow.Template)
	if err == nil && strings.TrimSpace(text) == "" {
		err = fmt.Errorf("%s is empty", a.want.Flow.Template)
	}
	if err != nil {
		key.Fault = a.secrets.Scrub("its key cannot be filled in: " + err.Error())
		return key, unread
	}
	key.Value = shortKey(text)
	return key, unread
}

func shortKey(key string) string {
	if len(key) <= maxKeyBytes {
		return key
	}
	return textx.Head(key, maxKeyBytes/2) + "…" + store.NewBlob([]byte(key)).Digest()
}
