package intake

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"leather/internal/work/intake/poll"
)

// scan stores each settled file that is new, one to a transaction since they can be large.
func (p *poller) scan(ctx context.Context, dir string) (health PollHealth, pause time.Duration) {
	if err := p.baseline(ctx, dir); err != nil {
		return PollHealth{Err: err}, 0
	}
	files, pending, err := p.folder.Settled(dir, time.Now())
	if err != nil {
		return PollHealth{Err: err}, 0
	}
	for _, f := range files {
		_, seen, err := p.store.Read(ctx).Seen(p.worker.Ref().String(), f.Key)
		if err != nil {
			return PollHealth{Err: err}, 0
		}
		if seen {
			continue
		}
		content, err := f.Read()
		if errors.Is(err, poll.ErrChanged) {
			pending = true
			continue
		}
		if err != nil {
			health.Note = err.Error()
			continue
		}
		item := poll.Item{Key: f.Key, Content: content, Payload: droppedFile{Name: f.Name, Path: f.Path}.encode()}
		result, err := p.save(ctx, &poll.Batch{Items: []poll.Item{item}}, saveOptions{})
		if err != nil {
			return PollHealth{Err: err}, 0
		}
		if result.full != "" {
			health.Note = result.full
		}
	}
	if pending {
		return health, settleRecheck
	}
	_, health.Err = p.save(ctx, &poll.Batch{}, saveOptions{first: true})
	return health, 0
}

// baseline marks every file as seen, if this is a silent first poll. It does not
// wait for them to settle: whatever was dropped meanwhile would be passed over too.
func (p *poller) baseline(ctx context.Context, dir string) error {
	var mark pollMark
	if _, err := p.store.Read(ctx).Mark(pollKey(p.worker.Name), &mark); err != nil {
		return err
	}
	if mark.Polled || !p.worker.Spec.Baseline {
		return nil
	}
	files, err := poll.Present(dir)
	if err != nil {
		return err
	}
	var batch poll.Batch
	for _, f := range files {
		batch.Items = append(batch.Items, poll.Item{Key: f.Key})
	}
	_, err = p.save(ctx, &batch, saveOptions{first: true})
	return err
}

// droppedFile is the payload of a file's item. With HideID, a queueInput agent is shown the file as well as its name.
type droppedFile struct {
	HideID string `json:"hide_id,omitempty"`
	Name   string `json:"name"`
	Path   string `json:"path"`
}

func (f droppedFile) encode() json.RawMessage {
	payload, _ := json.Marshal(f) // Strings always encode.
	return payload
}
