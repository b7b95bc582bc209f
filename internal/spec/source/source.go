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
	// blankPatience is how long a blank file counts as a save in progress.
	blankPatience = 5 * time.Second
	retryAfter    = time.Second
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
	baseDir string
	request plan.Request
	peers   Peers
	changed func()

	loader load.Loader
	// applied is the result that the store was last made equal to.
	applied *load.Result
	agreed  mark
	// running is set once there will be a later look to confirm what this one sees.
	running bool
	// doubted is the removals and faults last seen, and since when.
	doubted      string
	doubtedSince time.Time
	blankSince   map[string]time.Time

	mu    sync.Mutex
	state State
}

// New returns a syncer for a Source. It calls changed after each sync that alters its [State].
func New(st *store.Store, s *api.Source, guard Guard, peers Peers, changed func()) *Syncer {
	return &Syncer{
		Now: time.Now, store: st, guard: guard, spec: s.Spec, baseDir: s.Origin.BaseDir, peers: peers, changed: changed,
		request: plan.Request{Owner: plan.OwnerOf(s), Transient: s.Origin.Transient, Partial: true, Prune: *s.Spec.Prune, AllowEmpty: s.Spec.AllowEmpty},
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
	return s.loader.Path(s.request.Owner)
}

// read loads the files. A file that has only just become blank counts as broken.
func (s *Syncer) read() (result *load.Result, blank bool) {
	result = s.load()
	since := map[string]time.Time{}
	for _, file := range result.Empty {
		if since[file] = s.blankSince[file]; since[file].IsZero() {
			since[file] = time.Now()
		}
		if _, broken := result.Broken[file]; !broken && time.Since(since[file]) < blankPatience && s.declaredIn(file) {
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
	_, held := s.applied.Broken[file]
	return held || slices.ContainsFunc(s.applied.Objects, func(obj api.Object) bool { return obj.Head().Origin.File == file })
}

// doubt returns how long to wait before a plan that prunes resources, or marks them broken, is believed.
func (s *Syncer) doubt(p *plan.Plan) time.Duration {
	var harm strings.Builder
	for _, c := range p.Changes {
		if c.Verb == plan.Pruned || c.After.Head().Origin.SyncError != "" {
			fmt.Fprintln(&harm, c.Ref, c.Verb)
		}
	}
	if harm.Len() == 0 {
		s.doubted = ""
		return 0
	}
	now := s.Now()
	if harm.String() != s.doubted {
		s.doubted, s.doubtedSince = harm.String(), now
	}
	wait := confirmAfter - now.Sub(s.doubtedSince)
	if wait <= 0 {
		s.doubted = ""
		return 0
	}
	return wait
}

// apply stores a result, and returns how soon to sync again without a hint, or 0. Unless
// thorough, it looks only at the resources whose files changed, and so corrects no drift.
func (s *Syncer) apply(ctx context.Context, result *load.Result, thorough bool, watchErr error) (again time.Duration) {
	before := s.State()
	state := before
	req := s.request
	req.Objects, req.Broken, req.Held, req.Gated = result.Objects, result.Broken, result.Held, result.Gated
	req.Files, req.Force, req.Starting = s.classicFiles(result), s.Force && !s.running, req.Transient && !s.running
	var p *plan.Plan
	var now mark
	var unasked bool
	land := func(tx *store.Tx) (err error) {
		if now, err = s.begin(tx, thorough); err != nil {
			return err
		}
		if edited, ok := s.edits(result); ok && len(before.Errors) == 0 && !before.Empty && (!thorough || now.digest == s.agreed.digest) {
			req.Objects, req.Subset = edited, true
		}
		if p, err = plan.Make(tx.Reader, req); err != nil {
			return err
		}
		if s.running && req.Others == nil {
			if again = s.doubt(p); again > 0 {
				return nil
			}
		}
		if unasked = req.Others == nil && len(s.spec.Skills) == 0 && (prunes(p) || p.Empty); unasked {
			return nil
		}
		return p.Apply(tx)
	}
	if state.Err = s.store.Update(ctx, land); unasked && state.Err == nil {
		req.Others = s.peers.survey(ctx, s, time.Now())
		state.Err = s.store.Update(ctx, land)
	}
	if again > 0 {
		return again
	}
	switch {
	case state.Err == nil:
		s.applied, s.agreed = result, s.agreed.after(now, req, p)
		state.describe(result, p)
	case errors.Is(state.Err, context.Canceled):
		return 0
	case errors.Is(state.Err, errSuperseded):
		return retryAfter
	}
	state.Synced, state.WatchErr = true, watchErr
	s.mu.Lock()
	s.state = state
	s.mu.Unlock()
	if fmt.Sprint(state) != fmt.Sprint(before) {
		s.changed()
	}
	// No file event here tells of another source letting a resource go.
	if state.Err != nil || len(p.Conflicts) > 0 {
		return retryAfter
	}
	return 0
}

// classicFiles returns all the files of the classic settings. They are not known while the tannery, which names some, is broken.
func (s *Syncer) classicFiles(result *load.Result) []string {
	if s.spec.Directories == nil {
		return nil
	}
	if _, broken := result.Broken[secret.Path(s.baseDir, s.spec.Directories.Tannery)]; broken && s.spec.Directories.Tannery != "" {
		return nil
	}
	return append([]string{}, result.Files...)
}

// begin fails unless this node may write the resources. For a thorough sync, it returns their mark.
func (s *Syncer) begin(tx *store.Tx, thorough bool) (mark, error) {
	if err := s.guard.check(tx); err != nil || !thorough {
		return mark{}, err
	}
	return s.agreed.read(tx.Reader)
}

// edits returns the objects that differ from those last applied. It is not ok if any has gone, or a file is broken.
func (s *Syncer) edits(result *load.Result) (edited []api.Object, ok bool) {
	// Which skills are shadowed depends on other sources, so all are looked at each time.
	if s.applied == nil || len(s.spec.Skills) > 0 || len(result.Broken)+len(result.Held)+len(s.applied.Broken)+len(s.applied.Held) > 0 {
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
