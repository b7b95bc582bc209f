package channel

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"leather/api"
	"leather/internal/work/outbox/notify"
	"leather/store"
)

// A button's data is one of these actions or the verdict of a rating, a colon, and what it acts on.
const (
	actionApprove = "approve"
	actionDeny    = "deny"
	actionUnrate  = "unrate"
)

func newButton(label, action, subject string) notify.Button {
	return notify.Button{Label: label, Data: action + ":" + subject}
}

// outcome is what the one who has pressed a button is told.
type outcome struct {
	text string
	// stale says that the press has changed nothing.
	stale bool
	// unseen says that nothing in the chat shows what it has changed.
	unseen bool
}

var unknownButton = outcome{text: "This button no longer does anything.", stale: true}

// press is that of a button, by someone who is allowed to.
type press struct {
	store   *store.Store
	channel *api.Channel
	by      string
	// senderID is empty for a signed link, which anyone may hold.
	senderID string
}

// act does what a button stands for. A phone can send any data, so each action checks that it has been offered.
func (p press) act(ctx context.Context, data string) (outcome, error) {
	action, subject, _ := strings.Cut(data, ":")
	switch action {
	case actionApprove:
		return p.decide(ctx, subject, api.ApprovalApproved)
	case actionDeny:
		return p.decide(ctx, subject, api.ApprovalDenied)
	case api.RatedGood, api.RatedBad, actionUnrate:
		return p.rate(ctx, subject, action)
	}
	return unknownButton, nil
}

var errNotOffered = errors.New("the Channel does not offer this approval")

func (p press) decide(ctx context.Context, id, state string) (outcome, error) {
	err := p.store.DecideApprovals(ctx, store.Decision{State: state, By: p.by}, func(r store.Reader) ([]string, error) {
		var open offers
		if _, err := r.Mark(offersKey(p.channel), &open); err != nil {
			return nil, err
		}
		if _, offered := open[id]; !offered {
			return nil, errNotOffered
		}
		return []string{id}, nil
	})
	switch {
	case err == nil:
		return outcome{text: state + "."}, nil
	case errors.Is(err, errNotOffered), errors.Is(err, store.ErrDecided), errors.Is(err, store.ErrNotFound):
		return explainStale(p.store.Read(ctx), id)
	}
	return outcome{}, err
}

// isStorable is false for an id that PostgreSQL would refuse to look for.
func isStorable(id string) bool { return utf8.ValidString(id) && !strings.ContainsRune(id, 0) }

func explainStale(r store.Reader, id string) (outcome, error) {
	if !isStorable(id) {
		return unknownButton, nil
	}
	approval, err := r.Approval(id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return unknownButton, nil
	case err != nil:
		return outcome{}, err
	case approval.State == api.ApprovalPending && r.Now().Before(approval.ExpiresAt):
		return unknownButton, nil
	}
	return outcome{text: unknownButton.text + " " + verdict(approval), stale: true}, nil
}
