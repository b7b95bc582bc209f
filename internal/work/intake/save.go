package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"

	"leather/api"
	"leather/internal/work/intake/poll"
	"leather/store"
)

// saveOptions says how a batch is stored.
type saveOptions struct {
	// first says that the batch's validators are those for the next poll, and that the worker has now polled.
	first bool
	// silent marks its items as seen and queues none, as any batch of a baseline's first poll does.
	silent bool
	// cursor, if set, is stored once all the items are.
	cursor *mailCursor
}

// saveResult is what became of a batch.
type saveResult struct {
	added, known int
	// full says that the queue could not take all, or is empty.
	full string
	// lacksArticle says that it has stopped at a new entry, whose article must be fetched first.
	lacksArticle bool
}

// save stores a batch's new items with their keys and, once all are in, its validators.
func (p *poller) save(ctx context.Context, batch *poll.Batch, opts saveOptions) (result saveResult, err error) {
	key := pollKey(p.worker.Name)
	err = store.UpdateMark(ctx, p.store, key, func(r store.Reader, mark *pollMark) (effects store.Effects, err error) {
		silent := opts.silent || p.worker.Spec.Baseline && !mark.Polled
		effects, result, err = p.selectNew(r, batch.Items, silent)
		mark.Items += int64(len(effects.Enqueue))
		if result.full != "" || result.lacksArticle {
			return effects, err
		}
		if opts.first {
			mark.Validators, mark.Polled = batch.Validators, true
		}
		mark.Mailbox = cmp.Or(opts.cursor, mark.Mailbox)
		return effects, err
	})
	return result, err
}

// selectNew returns the keys of the items that are new and, unless it is silent, their hides and queue items.
func (p *poller) selectNew(r store.Reader, items []poll.Item, silent bool) (effects store.Effects, result saveResult, err error) {
	memory := seenKeys{reader: r, scope: p.worker.Ref().String(), added: map[string]string{}}
	for _, found := range items {
		isNew, err := found.IsNew(memory)
		if err != nil {
			return effects, result, err
		}
		if !isNew {
			result.known++
			continue
		}
		if !silent {
			err := checkDepth(r, p.catalog, p.worker.Spec.Output.Queue, len(effects.Enqueue))
			if errors.Is(err, ErrFull) {
				result.full = err.Error() + "; the rest is left for a later poll"
				break
			}
			if err != nil {
				return effects, result, err
			}
			if p.worker.Spec.FullArticle && found.LacksArticle() {
				result.lacksArticle = true
				break
			}
			addInput(&effects, p.worker, found)
		}
		if err := found.Remember(memory); err != nil {
			return effects, result, err
		}
		result.added++
	}
	effects.Seen = memory.toStore()
	return effects, result, nil
}

// addInput adds an item and its hide.
func addInput(to *store.Effects, w *api.Worker, found poll.Item) {
	hide := api.Hide{
		HideKind: cmp.Or(w.Spec.Output.HideKind, w.Name), Source: w.Name,
		FileName: found.Name, MediaType: found.MediaType, Details: maps.Clone(found.Details),
	}
	hide.Name = store.NewID("hide_" + hide.HideKind)
	// As the producer's name, Curing lets a fan-in gather a worker's items with collectBy curing_name.
	item := api.Item{
		Queue: w.Spec.Output.Queue, Curing: w.Name, Payload: found.Payload,
		Hide: hide.Name, HideKind: hide.HideKind, Correlation: hide.Name, Vars: withThread(nil, hide, found.Content),
	}
	if w.Spec.Output.DedupKey != "" {
		item.ID = w.Name + "-" + found.Key
	}
	if found.Payload == nil {
		item.Payload = describingPayload(hide)
	}
	to.Hides = append(to.Hides, store.NewHide{Hide: hide, Content: store.NewBlob(found.Content)})
	to.Enqueue = append(to.Enqueue, item)
	if found.Details[poll.ArticleError] != "" {
		to.AddWarning(w.Ref(), "ArticleMissing", withoutArticle(found))
	}
}

// describingPayload is that of a file or a message. With hide_id, a queueInput agent is shown the content as well.
func describingPayload(hide api.Hide) json.RawMessage {
	fields := map[string]string{"hide_id": hide.Name}
	maps.Copy(fields, hide.Details)
	payload, _ := json.Marshal(fields) // Strings always encode.
	return payload
}
