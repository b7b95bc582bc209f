package source

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/store"
)

type fixture struct {
	*testing.T
	store *store.Store
	peers []Follower
}

func setup(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t}
	var err error
	f.store, err = store.Open(t.Context(), t.TempDir())
	f.check(err)
	t.Cleanup(func() { _ = f.store.Close() })
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) equal(want, got any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("(-want +got):\n%s", diff)
	}
}

func (f *fixture) writeAgent(dir, name, prompt string) {
	f.Helper()
	f.check(os.WriteFile(filepath.Join(dir, name+".agent.md"), []byte("---\nname: "+name+"\n---\n"+prompt), 0o600))
}

func (f *fixture) breakAgent(dir, name string) {
	f.Helper()
	f.check(os.WriteFile(filepath.Join(dir, name+".agent.md"), []byte("---\nname: "+name), 0o600))
}

func agentRef(name string) api.Ref { return api.Ref{Kind: api.KindAgent, Name: name} }

// prompts returns the prompt of each stored agent, by name.
func (f *fixture) prompts() map[string]string {
	f.Helper()
	agents, err := f.store.Read(f.Context()).Resources(api.KindAgent)
	f.check(err)
	prompts := map[string]string{}
	for _, obj := range agents {
		prompts[obj.Head().Name] = obj.(*api.Agent).Spec.SystemPrompt
	}
	return prompts
}

func (f *fixture) head(ref api.Ref) *api.Header {
	f.Helper()
	obj, err := f.store.Read(f.Context()).Resource(ref)
	f.check(err)
	return obj.Head()
}

func (f *fixture) edit(edit store.Edit) {
	f.Helper()
	f.check(f.store.EditResources(f.Context(), func(store.Reader) (store.Edit, error) { return edit, nil }))
}

func (f *fixture) storeSource(name string, spec api.SourceSpec) *api.Source {
	f.Helper()
	s := &api.Source{Header: api.NewHeader(api.KindSource, name), Spec: spec}
	api.Default(s)
	f.edit(store.Edit{Put: []api.Object{s}})
	s.Header = *f.head(s.Ref())
	return s
}

func allow(store.Reader) error { return nil }

func (f *fixture) followers() []Follower { return f.peers }

// follow returns a syncer of a new directory.
func (f *fixture) follow(name string) (s *Syncer, dir string) {
	dir = f.TempDir()
	s = New(f.store, f.storeSource(name, api.SourceSpec{Path: dir}), allow, f.followers, func() {})
	f.peers = append(f.peers, s)
	return s, dir
}

// rescan makes one pass of Run, and returns how soon it asks for the next.
func (f *fixture) rescan(s *Syncer) time.Duration {
	s.running = true
	result, _ := s.read()
	return s.apply(f.Context(), result, true, nil)
}

func TestRunFollowsEdits(t *testing.T) {
	f := setup(t)
	s, dir := f.follow("site")
	f.writeAgent(dir, "a", "one")
	changed, stopWatching := f.store.Watch(store.Resources)
	defer stopWatching()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		s.Run(ctx)
	}()
	defer func() {
		cancel()
		<-stopped
	}()
	await := func(prompt string) {
		for f.prompts()["a"] != prompt {
			select {
			case <-changed:
			case <-ctx.Done():
				t.Fatalf("the prompt never became %q", prompt)
			}
		}
	}
	await("one")
	f.writeAgent(dir, "a", "two")
	await("two")
}

func TestABrokenFileKeepsItsLastGoodSpec(t *testing.T) {
	f := setup(t)
	s, dir := f.follow("site")
	f.writeAgent(dir, "a", "one")
	f.equal(1, s.Sync(t.Context()).Resources)
	f.breakAgent(dir, "a")
	f.writeAgent(dir, "b", "new")
	f.equal(1, len(s.Sync(t.Context()).Errors))
	f.equal(map[string]string{"a": "one", "b": "new"}, f.prompts())
	f.equal(true, strings.Contains(f.head(agentRef("a")).Origin.SyncError, "never closed"))
}

func TestARemovalHasToLastBeforeItPrunes(t *testing.T) {
	f := setup(t)
	s, dir := f.follow("site")
	now := time.Now()
	s.Now = func() time.Time { return now }
	f.writeAgent(dir, "a", "one")
	f.writeAgent(dir, "b", "two")
	s.Sync(t.Context())

	f.check(os.Remove(filepath.Join(dir, "b.agent.md")))
	f.equal(confirmAfter, f.rescan(s))
	now = now.Add(confirmAfter / 3)
	f.equal(confirmAfter*2/3, f.rescan(s))
	f.equal(2, len(f.prompts()))

	now = now.Add(confirmAfter)
	f.equal(time.Duration(0), f.rescan(s))
	f.equal(map[string]string{"a": "one"}, f.prompts())
}

func TestARescanCorrectsDrift(t *testing.T) {
	f := setup(t)
	s, dir := f.follow("site")
	f.writeAgent(dir, "a", "one")
	s.Sync(t.Context())
	f.rescan(s)
	f.edit(store.Edit{Delete: []api.Ref{agentRef("a")}})
	f.rescan(s)
	f.equal(map[string]string{"a": "one"}, f.prompts())
}

func TestAFileThatMovesToAnotherSourceKeepsItsResource(t *testing.T) {
	f := setup(t)
	from, fromDir := f.follow("from")
	to, toDir := f.follow("to")
	f.writeAgent(fromDir, "a", "moves")
	f.writeAgent(fromDir, "b", "stays")
	from.Sync(t.Context())
	uid := f.head(agentRef("a")).UID

	f.check(os.Rename(filepath.Join(fromDir, "a.agent.md"), filepath.Join(toDir, "a.agent.md")))
	from.Sync(t.Context())
	to.Sync(t.Context())
	moved := f.head(agentRef("a"))
	f.equal([]string{uid, toDir}, []string{moved.UID, moved.Origin.Owner})
}

func TestAGuardStopsTheWrite(t *testing.T) {
	f := setup(t)
	s, dir := f.follow("site")
	s.guard = func(store.Reader) error { return errors.New("another node syncs it") }
	f.writeAgent(dir, "a", "one")
	f.equal(retryAfter, f.rescan(s))
	f.equal(false, s.State().Synced)
	f.equal(0, len(f.prompts()))
}

// followRepository returns a syncer of a new repository, and a function that commits its files and syncs.
func (f *fixture) followRepository() (g *GitSyncer, dir string, push func() State) {
	dir = f.TempDir()
	git := func(args ...string) {
		f.Helper()
		cmd := exec.CommandContext(f.Context(), "git",
			append([]string{"-c", "user.name=t", "-c", "user.email=t@localhost"}, args...)...)
		cmd.Dir = dir
		cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
		if out, err := cmd.CombinedOutput(); err != nil {
			f.Fatalf("git %s: %v\n%s", args[0], err, out)
		}
	}
	git("init", "--quiet")
	source := f.storeSource("repo", api.SourceSpec{Git: &api.Git{URL: dir}})
	g = NewGit(f.store, source, allow, f.followers, slog.New(slog.DiscardHandler), func() {})
	return g, dir, func() State {
		git("add", "--all")
		git("commit", "--quiet", "--message", "edit")
		g.sync(f.Context(), g.fetch(f.Context(), time.Now()))
		return g.State()
	}
}

func TestACommitLandsWholeOrNotAtAll(t *testing.T) {
	f := setup(t)
	_, dir, push := f.followRepository()
	f.writeAgent(dir, "a", "one")
	good := push().Commit

	f.writeAgent(dir, "a", "two")
	f.breakAgent(dir, "b")
	state := push()
	if state.Commit != good || state.Attempted == good || len(state.Errors) != 1 {
		t.Errorf("after a broken commit on %s: %+v", good, state)
	}
	f.equal(map[string]string{"a": "one"}, f.prompts())

	f.writeAgent(dir, "b", "mended")
	state = push()
	applied, err := Applied(f.store.Read(t.Context()), "repo")
	f.check(err)
	f.equal(state.Attempted, applied)
	f.equal(map[string]string{"a": "two", "b": "mended"}, f.prompts())
}

func TestADeletedSourceAppliesNoMoreCommits(t *testing.T) {
	f := setup(t)
	g, dir, push := f.followRepository()
	f.writeAgent(dir, "a", "one")
	push()
	f.edit(store.Edit{Delete: []api.Ref{g.source.Ref(), agentRef("a")}})
	f.writeAgent(dir, "a", "two")
	push()
	f.equal(0, len(f.prompts()))
}

func (f *fixture) write(dir, name, text string) {
	f.Helper()
	f.check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

const innerSource = "apiVersion: leather/v1\nkind: Source\nmetadata: {name: inner}\nspec: "

func TestADirectoryThatBecomesAPackAndThenASourceKeepsItsResources(t *testing.T) {
	f := setup(t)
	s, dir := f.follow("site")
	sub := filepath.Join(dir, "sub")
	f.check(os.Mkdir(sub, 0o700))
	f.writeAgent(dir, "a", "one")
	f.writeAgent(sub, "b", "two")
	s.Sync(t.Context())
	uid := f.head(agentRef("b")).UID

	f.write(sub, "pack.yaml", "values: [")
	s.Sync(t.Context())
	f.equal(true, strings.Contains(f.head(agentRef("b")).Origin.SyncError, "has become a pack"))

	f.write(sub, "pack.yaml", "values: {who: {}}")
	f.write(dir, "inner.yaml", innerSource+"{path: sub, values: {who: Ada}}")
	s.Sync(t.Context())
	inner, err := f.store.Read(t.Context()).Resource(api.Ref{Kind: api.KindSource, Name: "inner"})
	f.check(err)
	New(f.store, inner.(*api.Source), allow, f.followers, func() {}).Sync(t.Context())
	b := f.head(agentRef("b"))
	f.equal([]string{uid, "source:inner", ""}, []string{b.UID, b.Origin.Owner, b.Origin.SyncError})
}

func TestABlankFileIsASaveInProgressAfterItsDirectoryWasRefused(t *testing.T) {
	f := setup(t)
	s, dir := f.follow("site")
	f.writeAgent(dir, "a", "one")
	f.write(dir, "inner.yaml", innerSource+"{path: "+t.TempDir()+", namePrefix: x-}")
	s.Sync(t.Context())
	f.write(dir, "inner.yaml", innerSource+"{path: misspelt, namePrefix: x-}")
	f.equal(1, len(s.Sync(t.Context()).Errors))
	f.write(dir, "inner.yaml", "")
	s.Sync(t.Context())
	f.equal(true, strings.Contains(f.head(api.Ref{Kind: api.KindSource, Name: "inner"}).Origin.SyncError, "a save may be in progress"))
}
