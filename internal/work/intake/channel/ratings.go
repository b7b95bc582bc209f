package channel

import (
	"context"
	"errors"

	"leather/api"
	"leather/internal/work/outbox/notify"
	"leather/store"
)

// ratingButtons go under an answer, and stay there. None of them toggles, as a service may bring one press twice.
func ratingButtons(run string) []notify.Button {
	return []notify.Button{
		newButton("Good", api.RatedGood, run), newButton("Bad", api.RatedBad, run), newButton("No rating", actionUnrate, run),
	}
}

// rate gives a run of the Channel's own the verdict of the one who has pressed, or with actionUnrate takes that back.
func (p press) rate(ctx context.Context, id, verdict string) (outcome, error) {
	if !isStorable(id) {
		return unknownButton, nil
	}
	run, err := p.store.Read(ctx).Run(id)
	if errors.Is(err, store.ErrNotFound) {
		return outcome{text: "This answer is no longer kept, so it cannot be rated.", stale: true}, nil
	}
	if err != nil {
		return outcome{}, err
	}
	if p.senderID == "" || run.Owner != p.channel.Ref() || run.Phase != api.Succeeded {
		return unknownButton, nil
	}
	rating := &api.Rating{Run: id, Rater: "sender/" + p.senderID, By: p.by, Verdict: verdict}
	text := "Rated " + verdict + "."
	if verdict == actionUnrate {
		text = "Your rating is withdrawn."
		err = p.store.WithdrawRating(ctx, id, rating.Rater)
	} else {
		err = p.store.Rate(ctx, rating)
	}
	if errors.Is(err, store.ErrNotFound) {
		return outcome{text: "This answer has no rating of yours.", stale: true}, nil
	}
	return outcome{text: text, unseen: true}, err
}
