package channel

import (
	"context"
	"log/slog"
	"time"

	"leather/api"
	"leather/store"
)

// typingPeriod is a little less than Telegram shows the sign for.
const typingPeriod = 4 * time.Second

// typist shows in a chat that the agent is at work, which with a small model can take minutes.
type typist struct {
	store    *store.Store
	log      *slog.Logger
	channel  *api.Channel
	telegram *telegram
}

func (t *typist) run(ctx context.Context) {
	follow(ctx, t.store, t.log, Questions(t.channel).Topic(), t.show)
}

func (t *typist) show(ctx context.Context) (again time.Time, err error) {
	r := t.store.Read(ctx)
	runs, err := r.Runs(store.RunFilter{Owner: t.channel.Ref(), Phase: api.Running})
	if len(runs) == 0 {
		return again, err
	}
	pause := typingPeriod
	for _, run := range runs {
		asked, err := originOf(r, run)
		if err != nil {
			return again, err
		}
		if asked.in.Chat != "" && t.telegram.showTyping(ctx, asked.in) != nil {
			pause = time.Minute // The sign is not worth adding to the service's troubles.
		}
	}
	return r.Now().Add(pause), nil
}
