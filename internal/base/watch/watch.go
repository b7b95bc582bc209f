// Package watch turns file system events into hints that something may have
// changed. A hint says nothing more: its receiver reads the files again.
package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	quiet    = 15 * time.Millisecond  // a hint follows the last event by this much
	maxDelay = 250 * time.Millisecond // and the first by no more than this
)

// Watcher watches a set of directories, none of them recursively.
type Watcher struct {
	// C holds at most one hint. It is never closed.
	C <-chan struct{}

	events *fsnotify.Watcher // nil if the system gave none
	done   chan struct{}
	// The event loop takes no lock, as fsnotify may wait for it while Set waits for fsnotify.
	plan atomic.Pointer[plan]

	mu      sync.Mutex
	watched map[string]fs.FileInfo
	err     error
}

// New starts a watcher with nothing to watch. If the system refuses, it sends
// no hints and [Watcher.Err] says why.
func New() *Watcher {
	hints := make(chan struct{}, 1)
	w := &Watcher{C: hints, done: make(chan struct{}), watched: map[string]fs.FileInfo{}}
	w.plan.Store(newPlan(nil))
	events, err := fsnotify.NewWatcher()
	if err != nil {
		w.err = explain("files", err)
		return w
	}
	w.events = events
	go func() {
		defer close(w.done)
		w.debounce(events.Events, events.Errors, hints)
	}()
	return w
}

// Set watches exactly these directories, as they and the symlinks leading to
// them stand now, so call it again after each hint. A path that is missing or
// is a file is watched through its nearest existing ancestor.
//
// It reports whether anything is newly watched. What changed there before the
// call gave no hint, so the caller should then read it again.
func (w *Watcher) Set(dirs []string) (added bool) {
	if w.events == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	next := newPlan(dirs)
	previous := w.plan.Swap(next)

	alive := map[string]bool{}
	for _, dir := range w.events.WatchList() {
		alive[dir] = true
	}
	// Removals come first: under its new name, a renamed directory is the same watch.
	for dir, was := range w.watched {
		if now, wanted := next.dirs[dir]; !wanted || !alive[dir] || !os.SameFile(was, now) {
			_ = w.events.Remove(dir) // fails if the watch went with its directory
			delete(w.watched, dir)
		}
	}
	w.err = nil
	for dir, info := range next.dirs {
		if w.watched[dir] != nil {
			added = added || next.widens(previous, dir)
			continue
		}
		switch err := w.events.Add(dir); {
		case err == nil:
			w.watched[dir], added = info, true
		case errors.Is(err, fs.ErrNotExist):
			added = true // it vanished just now, and another call will watch its parent
		default:
			w.err = explain(dir, err)
		}
	}
	return added
}

// Err says why hints may be missing since the last Set, or is nil.
func (w *Watcher) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Close stops the watcher and waits for it.
func (w *Watcher) Close() {
	if w.events != nil {
		_ = w.events.Close()
		<-w.done
	}
}

func (w *Watcher) debounce(events <-chan fsnotify.Event, faults <-chan error, hints chan<- struct{}) {
	var due <-chan time.Time // nil while no hint is owed
	var deadline time.Time
	for {
		select {
		case <-due:
			due = nil
			select {
			case hints <- struct{}{}:
			default:
			}
			continue
		case event, open := <-events:
			if !open {
				return
			}
			if !w.plan.Load().cares(event) {
				continue
			}
		case _, open := <-faults: // such as an overflow: events were lost
			if !open {
				return
			}
		}
		if due == nil {
			deadline = time.Now().Add(maxDelay)
		} else if !time.Now().Before(deadline) {
			continue
		}
		due = time.After(min(quiet, time.Until(deadline)))
	}
}

// explain names the limit behind inotify's misleading errors.
func explain(what string, err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("watch %s: out of watches; raise fs.inotify.max_user_watches", what)
	case errors.Is(err, syscall.EMFILE):
		return fmt.Errorf("watch %s: %w; raise the limit on open files, or fs.inotify.max_user_instances", what, err)
	}
	return fmt.Errorf("watch %s: %w", what, err)
}
