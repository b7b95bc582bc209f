package channel

import (
	"cmp"
	"context"
	"errors"

	"leather/internal/work/outbox"
	"leather/internal/work/outbox/notify"
	"leather/internal/work/step"
	"leather/store"
)

// repliedTo returns what a message refers to: the whole answer of the run behind a notification, or else the text that it quotes.
func (a *arrival) repliedTo(ctx context.Context) (string, error) {
	m := a.message
	if m.RepliesTo == "" {
		return "", nil
	}
	run, _, err := outbox.RunBehind(a.reader, a.channel.Spec.Notifier, notify.Posted{Chat: m.In.Chat, ID: m.RepliesTo})
	if run == "" {
		return m.Quoted, err
	}
	answer, err := answerOf(ctx, a.reader, run)
	if errors.Is(err, store.ErrNotFound) {
		a.say("The run behind that notification has expired, so its answer is no longer at hand.")
		err = nil
	}
	return cmp.Or(answer, m.Quoted), err
}

// answerOf returns a run's answer, or says how it has failed. A run that kept no artifact has its answer in its journal.
func answerOf(ctx context.Context, r store.Reader, id string) (string, error) {
	run, err := r.Run(id)
	if err != nil {
		return "", err
	}
	if run.Error != "" {
		return "The run " + id + " has failed: " + run.Error, nil
	}
	artifact, err := r.Artifact(run.Artifact)
	if err == nil {
		return artifact.Content, nil
	}
	if !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	_, result, err := step.Replay(ctx, r, id)
	if err != nil && !errors.Is(err, store.ErrUnavailable) && ctx.Err() == nil {
		return "", store.ErrNotFound // Part of what it was given has expired.
	}
	return result.Output, err
}
