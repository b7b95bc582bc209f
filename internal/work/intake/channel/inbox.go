package channel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/base/backoff"
	"leather/internal/work/clock"
	"leather/internal/work/intake"
	"leather/internal/work/outbox/notify"
	"leather/store"
)

const (
	// Telegram sends each photo of an album, of at most albumSize, as a message of its own. They come within albumPause.
	albumSize  = 10
	albumPause = time.Second
	// maxFetches is how often a file is asked for, over about two minutes, before its sender is told.
	maxFetches = 8
)

var fetchBackoff = backoff.Exponential{Base: time.Second, Max: time.Minute}

// errTaken means that another node has dealt with a message meanwhile.
var errTaken = errors.New("the message has left the inbox")

func inboxQueue(c *api.Channel) string { return "@inbox/" + c.Name }

// inbox hands on the stored messages of one Channel, in order.
type inbox struct {
	store   *store.Store
	catalog api.Catalog
	log     *slog.Logger
	channel *api.Channel
	service service
	counted func()
}

func (b *inbox) run(ctx context.Context) {
	follow(ctx, b.store, b.log, store.Selector{Queue: inboxQueue(b.channel)}.Topic(), b.takeFirst)
}

// takeFirst deals with the oldest message, or returns when it can. Its commit wakes the inbox for the next.
func (b *inbox) takeFirst(ctx context.Context) (again time.Time, err error) {
	r := b.store.Read(ctx)
	items, err := r.Waiting(inboxQueue(b.channel), albumSize)
	if len(items) == 0 {
		return again, err
	}
	m, items := firstMessage(items)
	due := items[0].NotBefore
	if last := items[len(items)-1].EnqueuedAt; m.Album != "" && due.IsZero() && !clock.SetBack(last, r.Now()) {
		due = last.Add(albumPause)
	}
	if due.After(r.Now()) {
		return due, nil
	}
	if b.channel.Spec.Queue != "" {
		if err := intake.CheckRoom(r, b.catalog, b.channel.Spec.Queue); err != nil {
			return again, err
		}
	}
	settlement, err := b.settlement(ctx, m, items)
	if err != nil {
		return again, err
	}
	defer b.counted()
	return again, b.store.Settle(store.Fenced(ctx, isFirst(items[0])), settlement, nil)
}

// firstMessage returns the oldest message with the rest of its album, and their items.
func firstMessage(waiting []*store.Item) (first message, items []*store.Item) {
	_ = json.Unmarshal(waiting[0].Payload, &first) // Only the listener writes it.
	items = []*store.Item{waiting[0]}
	for _, it := range waiting[1:] {
		var m message
		_ = json.Unmarshal(it.Payload, &m)
		if m.Album != "" && m.Album == first.Album && m.In == first.In {
			first.Text = strings.TrimSpace(first.Text + "\n" + m.Text)
			first.Files = append(first.Files, m.Files...)
			items = append(items, it)
		}
	}
	return first, items
}

// isFirst is the fence that keeps a message from being handed on twice.
func isFirst(it *store.Item) store.Fence {
	return func(r store.Reader) error {
		first, err := r.Waiting(it.Queue, 1)
		if err == nil && (len(first) == 0 || first[0].ID != it.ID) {
			return errTaken
		}
		return err
	}
}

// settlement fetches a message's files, and returns what becomes of it. Without all its files, it is not handed on.
func (b *inbox) settlement(ctx context.Context, m message, items []*store.Item) (store.Settlement, error) {
	a := &arrival{reader: b.store.Read(ctx), catalog: b.catalog, channel: b.channel, message: m}
	files, err := b.fetch(ctx, m)
	if ctx.Err() != nil {
		return store.Settlement{}, ctx.Err()
	}
	if err == nil {
		err = a.handOn(ctx, files)
		return store.Settlement{Items: items, Effects: a.effects}, err
	}
	first := items[0]
	first.Attempts++
	if refused, ok := errors.AsType[*notify.Error](err); ok && !refused.Permanent && first.Attempts < maxFetches {
		pause := max(fetchBackoff.Pause(first.Attempts), refused.RetryAfter)
		return store.Settlement{Items: items[:1], Disposition: store.Release, Delay: pause}, nil
	}
	a.say("This message was not taken: " + err.Error())
	a.effects.AddWarning(b.channel.Ref(), "MessageRefused", fmt.Sprintf("from %s: %v", m.From, err))
	return store.Settlement{Items: items, Effects: a.effects}, nil
}

func (b *inbox) fetch(ctx context.Context, m message) (files []document.File, err error) {
	if takesOnlyApprovals(b.channel) {
		return nil, nil
	}
	for _, f := range m.Files {
		content, err := b.service.download(ctx, f)
		if err != nil {
			return nil, fmt.Errorf("cannot fetch %s: %w", f.Name, err)
		}
		// The name is the sender's, and may end up in a path.
		files = append(files, document.File{Name: path.Base(f.Name), MediaType: f.MediaType, Content: content})
	}
	return files, nil
}

func takesOnlyApprovals(c *api.Channel) bool { return c.Spec.Agent == "" && c.Spec.Queue == "" }
