package channel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/internal/work/outbox"
	"leather/internal/work/outbox/notify"
	"leather/store"
)

const (
	// receivedMessages is the scope in which the store has seen each message, whichever Channel or node took it.
	receivedMessages = "received messages"
	refusedShown     = 10
	// refusedPause keeps a stranger who writes a lot from costing a commit each time.
	refusedPause = time.Minute
)

var reconnectBackoff = backoff.Exponential{Base: time.Second, Max: 30 * time.Second}

// advice says what to do about each reason.
var advice = map[string]string{
	notify.ReasonTokenRejected: "the service rejects the Notifier's token; put it right",
	notify.ReasonRateLimited:   "the service asks for a pause, which is being kept",
	notify.ReasonConflict:      "another program takes this bot's messages; stop it, or give leather a bot of its own",
	reasonListenFailed:         "cannot listen; trying again",
}

const reasonListenFailed = "ListenFailed"

// listener keeps one Channel connected, and is its [receiver].
type listener struct {
	store   *store.Store
	channel *api.Channel
	service service
	report  func(context.Context, Health)
	counted func()
	// failures counts the connections that have failed in a row.
	failures int
}

func (l *listener) run(ctx context.Context) {
	for ctx.Err() == nil {
		err := l.service.listen(ctx, l)
		if err == nil {
			continue
		}
		refused := new(notify.Error)
		errors.As(err, &refused)
		l.report(ctx, fault(cmp.Or(refused.Reason, reasonListenFailed), err.Error()))
		l.failures++
		_ = backoff.Sleep(ctx, max(reconnectBackoff.Pause(l.failures), refused.RetryAfter))
	}
}

func fault(reason, cause string) Health {
	return Health{Reason: reason, Message: advice[reason] + " (" + cause + ")"}
}

func (l *listener) connected(ctx context.Context, h Health) {
	l.failures = 0
	l.report(ctx, h)
}

func (l *listener) message(ctx context.Context, m message) error {
	if m.Overheard {
		ours, err := l.isOurThread(l.store.Read(ctx), m)
		if !ours {
			return err
		}
	}
	if !l.allows(m.From) {
		return l.noteRefused(ctx, m.From)
	}
	payload, err := json.Marshal(m)
	if err != nil {
		return err
	}
	_, err = l.store.Submit(ctx, store.Submission{
		Items:    []api.Item{{Queue: inboxQueue(l.channel), Payload: payload}},
		Delivery: store.SeenKey{Scope: receivedMessages, Key: m.keyOf(m.ID)}, RememberFor: outbox.ChatMemory,
	})
	return err
}

// keyOf returns the key under which a message of the same chat is seen.
func (m message) keyOf(id string) string { return m.Bot + " " + m.In.Chat + " " + id }

// isOurThread reports whether a message's thread began with a notification, or has a conversation.
func (l *listener) isOurThread(r store.Reader, m message) (bool, error) {
	_, sent, err := outbox.RunBehind(r, l.channel.Spec.Notifier, notify.Posted{Chat: m.In.Chat, ID: m.In.Thread})
	if sent || err != nil {
		return sent, err
	}
	_, received, err := r.Seen(receivedMessages, m.keyOf(m.In.Thread))
	if received || err != nil {
		return received, err
	}
	_, known, err := conversationIn(r, l.channel, m.In)
	return known, err
}

func (l *listener) press(ctx context.Context, from sender, data string) (outcome, error) {
	if !l.allows(from) {
		return outcome{}, l.noteRefused(ctx, from)
	}
	return press{store: l.store, channel: l.channel, by: from.String(), senderID: from.ID}.act(ctx, data)
}

func (l *listener) allows(s sender) bool { return slices.Contains(l.channel.Spec.Allow, s.ID) }

func (l *listener) noteRefused(ctx context.Context, s sender) error {
	defer l.counted()
	note := func(r store.Reader, refused *[]api.RefusedSender) (store.Effects, error) {
		same := func(other api.RefusedSender) bool { return other.ID == s.ID }
		if i := slices.IndexFunc(*refused, same); i >= 0 && r.Now().Sub((*refused)[i].Last).Abs() < refusedPause {
			return store.Effects{}, nil
		}
		newest := api.RefusedSender{ID: s.ID, Name: s.Name, Last: r.Now().UTC().Truncate(time.Second)}
		all := slices.Insert(slices.DeleteFunc(*refused, same), 0, newest)
		*refused = all[:min(len(all), refusedShown)]
		return store.Effects{}, nil
	}
	return store.UpdateMark(ctx, l.store, markKey(l.channel, "refused"), note)
}
