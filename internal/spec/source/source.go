// Package source keeps the store equal to a watched directory or a git repository.
//
// File events are only hints: each sync reads the files again and plans against
// the store. What would remove a resource, or mark it broken, must be seen twice,
// because editors and git pass through such states on their way to a good one.
package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/base/watch"
	"leather/internal/spec/load"
	"leather/internal/spec/plan"
	"leather/store"
)

const (
	// confirmAfter is how long a removal or a fault must last to be believed.
	confirmAfter = 300 * time.Millisecond
	// blankGrace is how long a blank file counts as a save in progress.
	blankGrace = 5 * time.Second
	retryAfter = time.Second
)

// Syncer follows one Source of files on this machine.
type Syncer struct {
	// Now is the clock by which a removal or a fault has lasted. Replace it only before the first sync.
	Now func() time.Time
	// Force lets [Syncer.Sync] take what belongs to another workspace.
	Force bool

	store   *store.Store
	guard   Guard
	spec    api.SourceSpec
	source  *api.Source
	baseDir string
	request plan.Request
	peers   Peers
	changed func()

	loader load.Loader
	// applied is the result that the store was last made equal to.
	applied *load.Result
	// lastClean is where a whole plan last found nothing to do.
	lastClean checkpoint
	// running is set once there will be a later look to confirm what this one sees.
	running     bool
	unconfirmed unconfirmed
	blankSince  map[string]time.Time

	mu    sync.Mutex
	state State
}

// New returns a syncer for a Source. It calls changed after each sync that alters its [State].
func New(st *store.Store, s *api.Source, guard Guard, peers Peers, changed func()) *Syncer {
	return &Syncer{
		Now: time.Now, store: st, guard: guard, spec: s.Spec, source: s, baseDir: s.Origin.BaseDir,
		peers: peers, changed: changed,
		request: plan.Request{
			Owner: plan.OwnerOf(s), Transient: s.Origin.Transient, Partial: true, Prune: *s.Spec.Prune, AllowEmpty: s.Spec.AllowEmpty,
		},
	}
}

// State returns how the latest sync went.
func (s *Syncer) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Sync makes the store equal to the files as they are now. Call it only before [Syncer.Run].
func (s *Syncer) Sync(ctx context.Context) State {
	result, _ := s.read()
	s.apply(ctx, result, true, nil)
	return s.State()
}

// Run syncs on each hint and each interval until ctx ends.
func (s *Syncer) Run(ctx context.Context) {
	s.running = true
	watcher := watch.New()
	defer watcher.Close()
	rescan := time.NewTicker(s.spec.Interval.Std())
	defer rescan.Stop()
	for thorough := s.applied == nil; ctx.Err() == nil; {
		result, blank := s.read()
		if watcher.Set(result.Dirs) {
			continue // what changed there just before gave no hint
		}
		var again <-chan time.Time
		if wait := s.apply(ctx, result, thorough, watcher.Err()); wait > 0 {
			again = time.After(wait)
		} else if blank {
			again = time.After(retryAfter)
		}
		select {
		case <-watcher.C:
			thorough = false
		case <-again:
		case <-rescan.C:
			thorough = true
		case <-ctx.Done():
		}
	}
}

func (s *Syncer) load() *load.Result {
	switch {
	case s.spec.Directories != nil:
		return s.loader.Directories(*s.spec.Directories, s.baseDir)
	case len(s.spec.Skills) > 0:
		var dirs []string
		for _, dir := range s.spec.Skills {
			dirs = append(dirs, secret.Path(s.baseDir, dir))
		}
		return s.loader.Skills(dirs)
	}
	return s.loader.Source(s.source, "")
}

// read loads the files. A file that has only just become blank counts as broken.
func (s *Syncer) read() (result *load.Result, blank bool) {
	result = s.load()
	since := map[string]time.Time{}
	for _, file := range result.Empty {
		since[file] = s.blankSince[file]
		if since[file].IsZero() {
			since[file] = time.Now()
		}
		if _, broken := result.Broken[file]; !broken && time.Since(since[file]) < blankGrace && s.declaredIn(file) {
			if result.Broken == nil {
				result.Broken = map[string]string{}
			}
			result.Broken[file], blank = file+": is empty; a save may be in progress", true
		}
	}
	s.blankSince = since
	return result, blank
}

func (s *Syncer) declaredIn(file string) bool {
	if s.applied == nil {
		return false
	}
	for broken := range s.applied.Broken {
		if strings.HasPrefix(file+"/", broken+"/") {
			return true
		}
	}
	return slices.ContainsFunc(s.applied.Objects, func(obj api.Object) bool { return obj.Head().Origin.File == file })
}

// unconfirmed is the removals and faults that a plan held, and when they were first seen.
type unconfirmed struct {
	changes string
	since   time.Time
}

// confirm returns how long to wait before a plan that prunes resources, or marks them broken, is believed,
// and what the next sync has to remember for that.
func (u unconfirmed) confirm(p *plan.Plan, now time.Time) (next unconfirmed, wait time.Duration) {
	var changes strings.Builder
	for _, c := range p.Changes {
		if c.Verb == plan.Pruned || c.After.Head().Origin.SyncError != "" {
			fmt.Fprintln(&changes, c.Ref, c.Verb)
		}
	}
	if changes.Len() == 0 {
		return unconfirmed{}, 0
	}
	if changes.String() != u.changes {
		u = unconfirmed{changes: changes.String(), since: now}
	}
	wait = confirmAfter - now.Sub(u.since)
	if wait <= 0 {
		return unconfirmed{}, 0
	}
	return u, wait
}

// apply stores a result, and returns how soon to sync again without a hint, or 0. Unless
// thorough, it looks only at the resources whose files changed, and so corrects no drift.
func (s *Syncer) apply(ctx context.Context, result *load.Result, thorough bool, watchErr error) (again time.Duration) {
	req := s.request
	req.Objects, req.Broken, req.Held, req.Gated = result.Objects, result.Broken, result.Held, result.Gated
	req.Files = s.directoryFiles(result)
	req.PassedOver = result.PassedOver
	req.Force = s.Force && !s.running
	req.Starting = req.Transient && !s.running
	d, err := s.write(ctx, req, result, thorough)
	if err == nil && d.askPeers {
		req.Others = s.peers.declaredByOthers(ctx, s, time.Now())
		addFollowed(req.Others, result)
		d, err = s.write(ctx, req, result, thorough)
	}
	if d.wait > 0 {
		return d.wait
	}
	before := s.State()
	state := before
	switch {
	case err == nil:
		s.applied = result
		s.lastClean = s.lastClean.after(d.checkpoint, d.request, d.plan)
		state.describe(result, d.plan)
	case errors.Is(err, context.Canceled):
		return 0
	case errors.Is(err, errSuperseded):
		return retryAfter
	}
	state.Synced, state.Err, state.WatchErr = true, err, watchErr
	s.mu.Lock()
	s.state = state
	s.mu.Unlock()
	if fmt.Sprint(state) != fmt.Sprint(before) {
		s.changed()
	}
	// No file event here tells of another source letting a resource go.
	if err != nil || len(d.plan.Conflicts) > 0 {
		return retryAfter
	}
	return 0
}

// decision is what a sync makes of the store as it is at one moment.
type decision struct {
	request plan.Request
	plan    *plan.Plan
	// checkpoint is that of the resources before the plan. It is zero unless the sync is thorough.
	checkpoint  checkpoint
	unconfirmed unconfirmed
	// The plan is not stored if wait is set, or if it prunes and the other Sources are yet to be asked.
	wait     time.Duration
	askPeers bool
}

// write plans a request and stores the plan, unless the decision says why not.
func (s *Syncer) write(ctx context.Context, req plan.Request, result *load.Result, thorough bool) (decision, error) {
	d := decision{unconfirmed: s.unconfirmed}
	err := s.store.EditResources(s.guard.fence(ctx), func(r store.Reader) (edit store.Edit, err error) {
		d, err = s.decide(r, req, result, thorough)
		if err != nil || d.wait > 0 || d.askPeers {
			return edit, err
		}
		return d.plan.Edit(), nil
	})
	s.unconfirmed = d.unconfirmed
	return d, err
}

func (s *Syncer) decide(r store.Reader, req plan.Request, result *load.Result, thorough bool) (d decision, err error) {
	d.unconfirmed = s.unconfirmed
	if thorough {
		d.checkpoint, err = s.lastClean.read(r)
		if err != nil {
			return d, err
		}
	}
	last := s.State()
	edited, onlyEdits := s.edits(result)
	drifted := thorough && d.checkpoint.digest != s.lastClean.digest
	if onlyEdits && len(last.Errors) == 0 && !last.Empty && !drifted {
		req.Objects, req.Subset = edited, true
	}
	d.request = req
	d.plan, err = plan.Make(r, req)
	if err != nil || req.Others != nil {
		return d, err
	}
	if s.running {
		d.unconfirmed, d.wait = s.unconfirmed.confirm(d.plan, s.Now())
	}
	d.askPeers = d.wait == 0 && len(s.spec.Skills) == 0 && (prunes(d.plan) || d.plan.Empty)
	return d, nil
}

// directoryFiles returns all the files in the directories of the settings, or nil for another Source.
// They are not known while the tannery, which names some, is broken.
func (s *Syncer) directoryFiles(result *load.Result) []string {
	dirs := s.spec.Directories
	if dirs == nil {
		return nil
	}
	if _, broken := result.Broken[secret.Path(s.baseDir, dirs.Tannery)]; broken && dirs.Tannery != "" {
		return nil
	}
	return append([]string{}, result.Files...)
}

// edits returns the objects that differ from those last applied. It is not ok if any has gone, or a file is broken.
func (s *Syncer) edits(result *load.Result) (edited []api.Object, ok bool) {
	// Which skills are shadowed depends on other sources, so all are looked at each time.
	if s.applied == nil || len(s.spec.Skills) > 0 ||
		len(result.Broken)+len(result.Held)+len(s.applied.Broken)+len(s.applied.Held) > 0 {
		return nil, false
	}
	was := api.NewSet(s.applied.Objects...)
	for _, obj := range result.Objects {
		if was[obj.Ref()] != obj {
			edited = append(edited, obj)
		}
		delete(was, obj.Ref())
	}
	return edited, len(was) == 0
}
