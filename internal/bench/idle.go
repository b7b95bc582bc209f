package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"time"
)

// A minute takes in two of the periodic readings of a watched directory.
const (
	idleWarmup  = time.Second
	idleStep    = 10 * time.Second
	idleSamples = 6
)

// idle measures what a server costs when it has nothing to do.
func idle(t *trial) error {
	if err := t.rest(10, 30); err != nil {
		return err
	}
	return t.rest(t.size(500), 45)
}

func (t *trial) rest(curings int, limitMB float64) error {
	s, err := t.serve(workspace{spares: curings - 1}, instant)
	if err != nil {
		return err
	}
	defer s.stop()
	if err := t.sleep(idleWarmup); err != nil {
		return err
	}
	var largest, total usage
	began := time.Now()
	for range t.size(idleSamples) {
		u, err := s.cost(func() error { return t.sleep(idleStep) })
		if err != nil {
			return err
		}
		total.cpu, total.diskBytes = total.cpu+u.cpu, total.diskBytes+u.diskBytes
		if u.residentMB > largest.residentMB {
			largest = u
		}
	}
	share := 100 * total.cpu.Seconds() / time.Since(began).Seconds()
	changed, err := changedSince(s.root, began)
	if err != nil {
		return err
	}
	if ready, err := s.metric("leather_resource_ready", `kind="Curing"`); err != nil {
		return err
	} else if int(ready) != curings {
		return fmt.Errorf("%.0f of %d curings are ready", ready, curings)
	}
	t.report(fmt.Sprintf("resident memory with %d curings", curings), largest.residentMB, megabytes, atMost(limitMB))
	t.note("of that, pages of the binary and other files", largest.residentMB-largest.anonymousMB, megabytes)
	t.report("share of a core", share, percent, under(0.2))
	t.report("bytes written to disk", total.diskBytes, plain, atMost(0))
	t.report("files changed", float64(changed), plain, atMost(0))
	return nil
}

// changedSince finds the writes that /proc leaves out: those to a page that was already dirty.
func changedSince(dir string, since time.Time) (n int, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.ModTime().After(since) {
			n++
		}
		return err
	})
	return n, err
}
