package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/spec/git"
	"leather/internal/spec/plan"
	"leather/store"
)

// GitSyncer follows one Source with a repository. Each commit lands whole or not at all.
type GitSyncer struct {
	store   *store.Store
	guard   Guard
	source  *api.Source
	repo    git.Repo
	peers   Peers
	log     *slog.Logger
	changed func()

	// applied is the last good commit, once it has been read and checked out.
	applied *commit
	// fetching is held during a fetch, which a peer may ask for too. fetched then wakes Run.
	fetching, fetched chan struct{}

	mu    sync.Mutex
	head  head
	state State
}

// head is what the latest fetch found.
type head struct {
	// commit is the last that could be read, or nil.
	commit       *commit
	err          error
	began, ended time.Time
}

// appliedMark is stored together with a commit's resources, and so always says where they came from.
type appliedMark struct {
	// UID tells the Source from an earlier one of its name.
	UID    string `json:"uid"`
	Commit string `json:"commit"`
	Path   string `json:"path,omitempty"`
}

// NewGit returns a syncer for a git Source. It calls changed after each sync that alters its [State].
func NewGit(st *store.Store, s *api.Source, guard Guard, peers Peers, log *slog.Logger, changed func()) *GitSyncer {
	return &GitSyncer{
		store: st, guard: guard, source: s.Copy().(*api.Source), repo: git.Open(st.Dir(), s.Name), peers: peers, changed: changed,
		log: log.With("resource", s.Ref().String()), fetching: make(chan struct{}, 1), fetched: make(chan struct{}, 1),
	}
}

// State implements [Follower].
func (g *GitSyncer) State() State {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state
}

// Sync implements [Follower]. It only checks the applied commit out, so that no remote holds up a start.
func (g *GitSyncer) Sync(ctx context.Context) State {
	if _, err := g.restore(ctx); err != nil {
		g.log.Warn("cannot check out the applied commit before a fetch", "error", err)
	}
	return g.State()
}

// Run implements [Follower].
func (g *GitSyncer) Run(ctx context.Context) {
	for due := time.Now(); ctx.Err() == nil; {
		h := g.fetch(ctx, due)
		if !h.began.Before(due) {
			due = time.Now().Add(g.source.Spec.Interval.Std())
		}
		wait := time.Until(due)
		if retry := g.sync(ctx, h); retry {
			wait = min(wait, retryAfter)
		}
		select {
		case <-time.After(wait):
		case <-g.fetched:
		case <-ctx.Done():
		}
	}
}

func (g *GitSyncer) latest() head {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.head
}

// fetch returns what a fetch that began no earlier than since has found. Before since, it returns the latest.
func (g *GitSyncer) fetch(ctx context.Context, since time.Time) head {
	select {
	case g.fetching <- struct{}{}:
		defer func() { <-g.fetching }()
	case <-ctx.Done():
		return g.latest()
	}
	h, spec := g.latest(), g.source.Spec.Git
	if !h.began.Before(since) || time.Now().Before(since) {
		return h
	}
	h.began = time.Now()
	id, err := fetchRef(ctx, g.repo, g.source, spec.Ref)
	if err == nil && (h.commit == nil || h.commit.id != id) {
		var c *commit
		c, err = readCommit(ctx, g.repo, id, spec.Path, g.source)
		h.commit = cmp.Or(c, h.commit)
	}
	if ctx.Err() != nil {
		return g.latest()
	}
	h.err = err
	h.ended = time.Now()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.head = h
	return h
}

func fetchRef(ctx context.Context, repo git.Repo, s *api.Source, ref string) (commit string, err error) {
	spec := s.Spec.Git
	remote := spec.URL
	if spec.IsLocal() {
		remote = secret.Path(s.Origin.BaseDir, remote)
	}
	limited, cancel := context.WithTimeoutCause(ctx, spec.Timeout.Std(),
		fmt.Errorf("it took longer than git.timeout, %s", spec.Timeout))
	defer cancel()
	return repo.Fetch(limited, remote, ref)
}

func (g *GitSyncer) declares(ctx context.Context, since time.Time) (string, api.Set, bool) {
	before, h := g.latest().commit, g.fetch(ctx, since)
	if h.commit != before {
		select {
		case g.fetched <- struct{}{}:
		default:
		}
	}
	if h.commit == nil || len(h.commit.errors) > 0 {
		return "", nil, false
	}
	return plan.OwnerOf(g.source), api.NewSet(h.commit.objects...), true
}

// sync applies the newest commit, or else corrects drift from the last good one. It reports whether to try again soon.
func (g *GitSyncer) sync(ctx context.Context, h head) (retry bool) {
	before := g.State()
	state := State{Synced: true, LastChange: before.LastChange, FetchErr: h.err}
	// The cache may have lost the applied commit, which must not keep a new one out.
	state.Commit, _ = g.restore(ctx)
	landed := false
	if c := h.commit; c != nil {
		state.Attempted, state.Errors, state.Warnings = c.id, c.errors, c.warnings
		if len(c.errors) == 0 {
			var p *plan.Plan
			p, landed, state.Err = g.apply(ctx, c, h.ended, true)
			if state.Err == nil {
				state.Errors = p.Conflicts
				state.Empty = p.Empty
				retry = len(p.Conflicts) > 0
			}
			if landed {
				state.Commit = c.id
				state.noteChange(p)
			}
		}
	}
	if !landed && g.applied != nil && state.Err == nil {
		var p *plan.Plan
		p, _, state.Err = g.apply(ctx, g.applied, h.ended, false)
		if state.Err == nil {
			state.noteChange(p)
		}
	}
	if ctx.Err() != nil || errors.Is(state.Err, errSuperseded) {
		return ctx.Err() == nil // a superseded sync is tried again, and a cancelled one is not
	}
	if g.applied != nil {
		state.Resources = len(g.applied.objects)
	}
	g.sweep(ctx, state.Commit)
	g.mu.Lock()
	g.state = state
	g.mu.Unlock()
	if fmt.Sprint(state) != fmt.Sprint(before) {
		g.changed()
	}
	return retry || state.Err != nil
}

func markKey(source string) string {
	return "applied " + api.Ref{Kind: api.KindSource, Name: source}.String()
}

func (g *GitSyncer) mark(r store.Reader) (m appliedMark, err error) {
	if _, err := r.Mark(markKey(g.source.Name), &m); err != nil || m.UID != g.source.UID {
		return appliedMark{}, err
	}
	return m, nil
}

// restore checks out the commit that the store says is applied, unless that has been done, and returns its id.
func (g *GitSyncer) restore(ctx context.Context) (id string, err error) {
	if g.applied != nil {
		return g.applied.id, nil
	}
	m, err := g.mark(g.store.Read(ctx))
	if m.Commit == "" {
		return "", err
	}
	if !g.repo.Has(ctx, m.Commit) {
		return m.Commit, fmt.Errorf("this state directory does not have commit %.12s yet, as after a restore", m.Commit)
	}
	c, err := readCommit(ctx, g.repo, m.Commit, m.Path, g.source)
	if err == nil {
		err = g.repo.Checkout(ctx, c.id)
	}
	// A commit that only an earlier leather could read leaves its resources as they are stored.
	if err == nil && len(c.errors) == 0 {
		g.applied = c
	}
	return m.Commit, err
}

var (
	errRefused    = errors.New("the commit cannot land whole")
	errSuperseded = errors.New("the source has been changed or deleted")
)

// apply makes the store equal to a commit, and writes nothing if it is. If whole, a conflict or a refused prune lands nothing.
// The plan is nil only if there is an error.
func (g *GitSyncer) apply(ctx context.Context, c *commit, seen time.Time, whole bool) (p *plan.Plan, landed bool, err error) {
	p, err = g.land(ctx, c, seen, whole)
	if err == nil {
		g.applied = c
		return p, true, nil
	}
	_, restoreErr := g.restore(context.WithoutCancel(ctx))
	if errors.Is(err, errRefused) {
		return p, false, nil
	}
	if restoreErr != nil {
		g.log.Warn("cannot check out the applied commit", "error", restoreErr)
	}
	return p, false, err
}

// land checks a commit out and stores its resources. It fails with errRefused if they have to land whole and cannot.
func (g *GitSyncer) land(ctx context.Context, c *commit, seen time.Time, whole bool) (*plan.Plan, error) {
	s := g.source
	req := plan.Request{Owner: plan.OwnerOf(s), Commit: c.id, Objects: c.objects, Transient: s.Origin.Transient,
		Partial: true, Prune: *s.Spec.Prune, AllowEmpty: s.Spec.AllowEmpty}
	want := appliedMark{UID: s.UID, Commit: c.id, Path: c.path}
	p, stored, err := g.plan(g.store.Read(ctx), req, whole)
	if p != nil && (prunes(p) || p.Empty || whole && len(p.Conflicts) > 0) {
		req.Others = g.peers.declaredByOthers(ctx, g, seen)
		p, stored, err = g.plan(g.store.Read(ctx), req, whole)
	}
	if err != nil {
		return p, err
	}
	// The files come first: what the commit starts may need them.
	if g.applied == nil || g.applied.id != c.id {
		g.applied = nil // so that a failure from here on brings the last good files back
		if err := g.repo.Checkout(ctx, c.id); err != nil {
			return p, err
		}
	}
	if !p.Writes() && stored == want {
		return p, nil
	}
	err = g.store.EditResources(g.guard.fence(ctx), func(r store.Reader) (edit store.Edit, err error) {
		if err := g.current(r); err != nil {
			return edit, err
		}
		p, stored, err = g.plan(r, req, whole)
		if err != nil {
			return edit, err
		}
		return g.edit(p, want, stored), nil
	})
	return p, err
}

// plan returns the plan of a request and the stored mark. The plan also comes with errRefused.
func (g *GitSyncer) plan(r store.Reader, req plan.Request, whole bool) (*plan.Plan, appliedMark, error) {
	stored, err := g.mark(r)
	if err != nil {
		return nil, stored, err
	}
	p, err := plan.Make(r, req)
	if err == nil && whole && (len(p.Conflicts) > 0 || p.Empty) {
		err = errRefused
	}
	return p, stored, err
}

// current keeps a sync that is under way from undoing a delete with --prune.
func (g *GitSyncer) current(r store.Reader) error {
	obj, err := r.Resource(g.source.Ref())
	if errors.Is(err, store.ErrNotFound) ||
		err == nil && (obj.Head().UID != g.source.UID || obj.Head().Generation != g.source.Generation) {
		return errSuperseded
	}
	return err
}

// edit returns a plan's edit with the new mark or, if the commit is the stored one, with an event for each drift.
func (g *GitSyncer) edit(p *plan.Plan, want, stored appliedMark) store.Edit {
	edit := p.Edit()
	if want != stored {
		edit.Marks = map[string]any{markKey(g.source.Name): want}
		edit.AddEvent(g.source.Ref(), "Applied", "commit "+want.Commit)
		return edit
	}
	for _, c := range p.Changes {
		if c.Verb == plan.Created || c.Verb == plan.Configured {
			message := fmt.Sprintf("%s is again as commit %s declares it", c.Ref, api.ShortCommit(want.Commit))
			edit.AddEvent(g.source.Ref(), "DriftCorrected", message)
		}
	}
	return edit
}

// sweep removes the checkouts that no unfinished run needs.
func (g *GitSyncer) sweep(ctx context.Context, applied string) {
	left, err := g.repo.Sweep(ctx, applied, func() ([]string, error) { return g.store.Read(ctx).OpenCommits() })
	for _, dir := range left {
		g.log.Warn("runs wrote files that the applied commit has its own version of; theirs are kept", "dir", dir)
	}
	if err != nil && ctx.Err() == nil {
		g.log.Warn("cannot remove old checkouts", "error", err)
	}
}
