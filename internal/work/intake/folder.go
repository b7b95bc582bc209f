package intake

import (
	"context"
	"errors"
	"time"

	"leather/internal/base/secret"
	"leather/internal/base/watch"
	"leather/internal/work/intake/poll"
)

// settleRecheck is the pause while a dropped file may still be growing.
const settleRecheck = 250 * time.Millisecond

// dropFolder is the source of a Worker with a path.
type dropFolder struct {
	poller  *poller
	folder  poll.Folder
	watcher *watch.Watcher
}

func newDropFolder(p *poller) *dropFolder {
	spec, baseDir := p.worker.Spec, p.worker.Origin.BaseDir
	folder := poll.Folder{Dir: secret.Path(baseDir, spec.Path), Recursive: spec.Recursive, Glob: spec.Glob}
	if spec.MoveTo != "" {
		folder.Aside = secret.Path(baseDir, spec.MoveTo)
	}
	d := &dropFolder{poller: p, folder: folder, watcher: watch.New()}
	d.watcher.Set([]string{folder.Dir})
	return d
}

func (d *dropFolder) hints() <-chan struct{} { return d.watcher.C }

func (d *dropFolder) close() { d.watcher.Close() }

// poll stores each settled file that is new, one to a transaction since they can be large.
func (d *dropFolder) poll(ctx context.Context) (health PollHealth, pause time.Duration) {
	if err := d.baseline(ctx); err != nil {
		return PollHealth{Err: err}, 0
	}
	listing, err := d.folder.Settled(time.Now())
	// What came to a directory before it was watched has given no hint.
	newlyWatched := d.watcher.Set(append(listing.Dirs, d.folder.Dir))
	if err != nil {
		return PollHealth{Err: err}, 0
	}
	pending := listing.Pending || newlyWatched
	if listing.Unreadable != nil {
		health.Note = listing.Unreadable.Error()
	}
	for _, file := range listing.Files {
		fault, err := d.take(ctx, file)
		switch {
		case err != nil:
			return PollHealth{Err: err}, 0
		case errors.Is(fault, poll.ErrChanged):
			pending = true
		case fault != nil:
			health.Note = fault.Error()
		}
	}
	if pending {
		return health, settleRecheck
	}
	return health, 0
}

// take stores a file if it is new, and then moves it aside. A fault concerns this file alone, and an error the store.
//
// A file that is stored and still there has yet to be moved, whether for a kill or for a failure.
// It is read once more, so that another file with the same name, size and time is not moved in its place.
func (d *dropFolder) take(ctx context.Context, file poll.File) (fault, err error) {
	p := d.poller
	note, seen, err := p.store.Read(ctx).Seen(p.worker.Ref().String(), file.Key)
	awaitsMove := d.folder.Aside != "" && poll.IsFingerprint(note)
	if err != nil || seen && !awaitsMove {
		return nil, err
	}
	item, fault := file.Item(p.worker.Spec.Encoding)
	if fault != nil {
		return fault, nil
	}
	result, err := p.save(ctx, &poll.Batch{Items: []poll.Item{item}}, saveOptions{})
	switch {
	case err != nil:
		return nil, err
	case result.full != "":
		return errors.New(result.full), nil
	case d.folder.Aside != "":
		return file.MoveTo(d.folder.Aside), nil
	}
	return nil, nil
}

// baseline ends the first poll, having marked every file as seen if that is to be silent. It does not
// wait for them to settle: whatever was dropped meanwhile would be passed over too.
func (d *dropFolder) baseline(ctx context.Context) error {
	mark, err := d.poller.mark(ctx)
	if err != nil || mark.Polled {
		return err
	}
	listing, err := d.folder.Present()
	if err != nil {
		return err
	}
	var batch poll.Batch
	if d.poller.worker.Spec.Baseline {
		for _, file := range listing.Files {
			batch.Items = append(batch.Items, poll.Item{Key: file.Key})
		}
	}
	_, err = d.poller.save(ctx, &batch, saveOptions{first: true})
	return err
}
