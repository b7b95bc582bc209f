package channel

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"leather/api"
	"leather/internal/work/outbox"
	"leather/internal/work/outbox/notify"
	"leather/store"
)

// offers holds the approvals whose buttons are open, each with its chat. The zero Address is the Notifier's own.
type offers map[string]notify.Address

// offersKey names the Notifier too, so that a Channel which is moved to another offers there what is still open.
func offersKey(c *api.Channel) string { return markKey(c, "offers/"+c.Spec.Notifier) }

// approvals keeps a Channel's open buttons equal to the pending approvals, however those come to be decided.
type approvals struct {
	store   *store.Store
	log     *slog.Logger
	channel *api.Channel
}

func (a *approvals) run(ctx context.Context) {
	follow(ctx, a.store, a.log, store.Approvals, func(ctx context.Context) (time.Time, error) {
		return time.Time{}, store.UpdateMark(ctx, a.store, offersKey(a.channel), a.update)
	})
}

func (a *approvals) update(r store.Reader, open *offers) (effects store.Effects, err error) {
	pending, err := r.Approvals(store.ApprovalFilter{State: api.ApprovalPending})
	if err != nil {
		return effects, err
	}
	for _, id := range slices.Sorted(maps.Keys(*open)) {
		if slices.ContainsFunc(pending, func(p *api.Approval) bool { return p.Name == id }) {
			continue
		}
		text, err := closingText(r, id)
		if err != nil {
			return effects, err
		}
		closing := outbox.ChatItem(a.channel, outbox.Delivery{Text: text}, outbox.Chat{To: (*open)[id], Subject: id})
		effects.Enqueue = append(effects.Enqueue, closing)
		delete(*open, id)
	}
	for _, approval := range slices.Backward(pending) {
		if _, offered := (*open)[approval.Name]; offered {
			continue
		}
		to, ours, err := a.chatFor(r, approval)
		if err != nil {
			return effects, err
		}
		if ours {
			effects.Enqueue = append(effects.Enqueue, a.offer(approval, to))
			open.add(approval.Name, to)
		}
	}
	return effects, nil
}

func (o *offers) add(id string, to notify.Address) {
	if *o == nil {
		*o = offers{}
	}
	(*o)[id] = to
}

// chatFor returns where an approval is offered. One that comes of a conversation is offered there, and by no other Channel.
func (a *approvals) chatFor(r store.Reader, approval *api.Approval) (to notify.Address, ours bool, err error) {
	run, err := r.Run(approval.Run)
	if err != nil {
		return to, false, err
	}
	if run.Owner != a.channel.Ref() {
		return to, run.Owner.Kind != api.KindChannel, nil
	}
	asked, err := originOf(r, run)
	return asked.in, true, err
}

func (a *approvals) offer(approval *api.Approval, to notify.Address) api.Item {
	buttons := []notify.Button{newButton("Approve", actionApprove, approval.Name), newButton("Deny", actionDeny, approval.Name)}
	chat := outbox.Chat{To: to, Styled: describeCall(approval), Buttons: buttons, Subject: approval.Name}
	return outbox.ChatItem(a.channel, outbox.Delivery{Agent: approval.Agent, Run: approval.Run}, chat)
}

// closingText returns what takes the place of an approval's buttons.
func closingText(r store.Reader, id string) (string, error) {
	approval, err := r.Approval(id)
	if errors.Is(err, store.ErrNotFound) {
		return "This call no longer waits for a decision.", nil
	}
	if err != nil {
		return "", err
	}
	return verdict(approval), nil
}

// verdict says how an approval has ended, in words that fit in the room which is kept for them under the call.
func verdict(approval *api.Approval) string {
	const maxRunes = 100
	text := approval.State
	if approval.State == api.ApprovalPending {
		text = api.ApprovalExpired // Its time has just run out.
	}
	if approval.DecidedBy != "" {
		text += " by " + approval.DecidedBy
	}
	text += ": " + approval.Tool
	if approval.Reason != "" {
		text += " (" + approval.Reason + ")"
	}
	return clip(text, maxRunes)
}

// clip cuts a text to at most so many characters, of which the last then says so.
func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}
