package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/work/intake"
	"leather/store"
)

// excerptBytes is how much of each artifact workflow run prints.
const excerptBytes = 4096

// Run submits the input, and returns once nothing has been left to do for the time of settle. It stores
// the input only once its curing is ready, so that a second try does not find it queued already.
func (w *Workflow) Run(ctx context.Context, req intake.Request, settle time.Duration) (intake.Receipt, error) {
	receipt, err := intake.Resolve(w.Catalog, req)
	if err != nil {
		return receipt, err
	}
	if receipt.HeldBy != "" {
		return receipt, fmt.Errorf("route/%s is suspended; resume it, or name a curing\nthe input was not stored", receipt.HeldBy)
	}
	entry, err := w.enter(ctx, receipt.Queue)
	if err != nil {
		return receipt, fmt.Errorf("%w\nthe input was not stored", err)
	}
	req.Curing, req.Vars = cmp.Or(req.Curing, entry.Name), receipt.Vars
	if receipt, err = intake.Submit(ctx, w.store, w.Catalog, req); err != nil {
		return receipt, err
	}
	if err := w.await(ctx, settle); err != nil {
		return receipt, fmt.Errorf("%w\nwhat is left of %s stays queued for the next workflow run or serve", err, receipt.HideID)
	}
	return receipt, nil
}

// Result returns the artifacts that a curing has made since [Begin], newest first. It fails if
// an item of a declared queue has been dead-lettered since then, and gives notice of any other.
func (w *Workflow) Result(ctx context.Context, curing string) ([]*api.Artifact, error) {
	lost, others, err := w.deadLetters(ctx)
	if err != nil {
		return nil, err
	}
	if len(others) > 0 {
		w.Notice(describeDeadLetters(others))
	}
	if len(lost) > 0 {
		return nil, errors.New(describeDeadLetters(lost))
	}
	return w.store.Read(ctx).Artifacts(store.ArtifactFilter{Curing: curing, Page: store.Page{Since: w.began}})
}

func describeDeadLetters(items []*store.Item) string {
	count := fmt.Sprint(len(items), " items")
	if len(items) == 1 {
		count = "1 item"
	}
	return fmt.Sprintf("%s dead-lettered, the first to %s: %s; see leather dlq inspect", count, items[0].Queue, items[0].Error)
}

// Excerpt returns as much of an artifact as workflow run prints.
func Excerpt(a *api.Artifact) string {
	if len(a.Content) <= excerptBytes {
		return a.Content
	}
	return textx.Head(a.Content, excerptBytes) + "\n[truncated]"
}
