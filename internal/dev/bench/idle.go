package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"time"
)

// A watched directory is read again every 30 s. The first time costs more, as
// resources have just been stored; the last minute holds two of the usual.
const (
	idleWarmup = time.Second
	idleStep   = 10 * time.Second
	idleSteps  = 10
	lastMinute = 6
)

// idle measures what a server costs when it has nothing to do.
func idle(t *trial) error {
	if err := t.measureIdle(10, 30); err != nil {
		return err
	}
	return t.measureIdle(t.size(500), 45)
}

func (t *trial) measureIdle(curings int, limitMB float64) error {
	s, err := t.serve(workspace{spares: curings - 1}, instant)
	if err != nil {
		return err
	}
	defer s.stop()
	if err := t.sleep(idleWarmup); err != nil {
		return err
	}
	steps := make([]usage, t.size(idleSteps))
	began := time.Now()
	written := 0.0
	for i := range steps {
		steps[i], err = s.cost(func() error { return t.sleep(idleStep) })
		if err != nil {
			return err
		}
		written += steps[i].diskBytes
	}
	last := steps[len(steps)-1]
	changed, err := changedSince(s.root, began)
	if err != nil {
		return err
	}
	ready, err := s.metric("leather_resource_ready", `kind="Curing"`)
	if err != nil {
		return err
	}
	if int(ready) != curings {
		return fmt.Errorf("%.0f of %d curings are ready", ready, curings)
	}
	t.report(fmt.Sprintf("resident memory with %d curings", curings), last.residentMB, megabytes, atMost(limitMB))
	t.note("of that, pages of the binary and other files", last.residentMB-last.anonymousMB, megabytes)
	t.report("share of a core in the first 10 s", cpuPercent(steps[:1]), percent, under(0.2))
	t.report("in the last minute", cpuPercent(steps[max(len(steps)-lastMinute, 0):]), percent, under(0.2))
	t.note("over the whole time", cpuPercent(steps), percent)
	t.report("bytes written to disk", written, plain, atMost(0))
	t.report("files changed", float64(changed), plain, atMost(0))
	return nil
}

func cpuPercent(steps []usage) float64 {
	var cpu time.Duration
	for _, u := range steps {
		cpu += u.cpu
	}
	return 100 * cpu.Seconds() / (float64(len(steps)) * idleStep.Seconds())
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
