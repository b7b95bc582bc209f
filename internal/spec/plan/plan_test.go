package plan_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/spec/load"
	"leather/internal/spec/plan"
	"leather/store"
)

type fixture struct {
	*testing.T
	store *store.Store
}

func setup(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	st, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = st.Close() })
	return fixture{t, st}
}

func (f fixture) equal(want, got any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("(-want +got):\n%s", diff)
	}
}

// try plans a request and stores the plan.
func (f fixture) try(req plan.Request) (p *plan.Plan, err error) {
	err = f.store.EditResources(f.Context(), func(r store.Reader) (edit store.Edit, err error) {
		p, err = plan.Make(r, req)
		if err != nil {
			return edit, err
		}
		return p.Edit(), nil
	})
	return p, err
}

func (f fixture) apply(req plan.Request) *plan.Plan {
	f.Helper()
	p, err := f.try(req)
	if err != nil {
		f.Fatal(err)
	}
	return p
}

func (f fixture) refused(req plan.Request, why string) {
	f.Helper()
	_, err := f.try(req)
	if _, ok := errors.AsType[*plan.Refusal](err); !ok || !strings.Contains(err.Error(), why) {
		f.Errorf("got %v, want a refusal with %q", err, why)
	}
}

func (f fixture) head(agent string) *api.Header {
	f.Helper()
	obj, err := f.store.Read(f.Context()).Resource(api.Ref{Kind: api.KindAgent, Name: agent})
	if err != nil {
		f.Fatal(err)
	}
	return obj.Head()
}

// watch stores a Source for a directory, so that what the directory declares is defended.
func (f fixture) watch(dir string) {
	f.Helper()
	source, err := plan.SourceFor(f.store.Read(f.Context()), dir)
	if err != nil {
		f.Fatal(err)
	}
	f.apply(plan.Request{Owner: plan.OwnerWatch, Objects: []api.Object{source}})
}

// request declares agents, each given as NAME or NAME=PROMPT, in a file of its own.
func request(owner string, agents ...string) plan.Request {
	req := plan.Request{Owner: owner, Prune: true}
	for _, declared := range agents {
		name, prompt, _ := strings.Cut(declared, "=")
		a := &api.Agent{Header: api.NewHeader(api.KindAgent, name), Spec: api.AgentSpec{SystemPrompt: prompt}}
		a.Origin = api.Origin{File: filepath.Join(owner, name+".yaml"), BaseDir: owner}
		req.Objects = append(req.Objects, a)
	}
	return req
}

func verbs(p *plan.Plan) (all []string) {
	for _, c := range p.Changes {
		all = append(all, fmt.Sprint(c.Ref.Name, " ", c.Verb))
	}
	return all
}

func TestOnlyAChangeOfSpecRaisesTheGeneration(t *testing.T) {
	f := setup(t)
	f.equal([]string{"a created"}, verbs(f.apply(request("/site", "a=one"))))
	uid := f.head("a").UID
	f.equal(false, f.apply(request("/site", "a=one")).Writes())

	labelled := request("/site", "a=one")
	labelled.Objects[0].Head().Labels = map[string]string{"team": "x"}
	f.equal([]string{"a configured"}, verbs(f.apply(labelled)))
	f.equal(int64(1), f.head("a").Generation)

	f.apply(request("/site", "a=two"))
	f.equal(int64(2), f.head("a").Generation)
	f.equal(uid, f.head("a").UID)
}

func TestASourcePrunesOnlyWhatItOwns(t *testing.T) {
	f := setup(t)
	f.apply(request("/site", "a", "b"))
	f.apply(request("/other", "c"))
	f.equal([]string{"a unchanged", "b pruned"}, verbs(f.apply(request("/site", "a"))))
	f.equal("/other", f.head("c").Origin.Owner)
	events, err := f.store.Read(t.Context()).Events(api.Ref{Kind: api.KindAgent, Name: "b"}, store.Page{})
	if err != nil || len(events) != 1 || events[0].Reason != "Pruned" {
		t.Errorf("the events are %v, %v", events, err)
	}
}

func TestAnEmptySourcePrunesOnlyIfThatIsAllowed(t *testing.T) {
	f := setup(t)
	f.apply(request("/site", "a"))
	empty := request("/site")
	f.refused(empty, "--allow-empty")
	empty.Partial = true
	f.equal(true, f.apply(empty).Empty)
	empty.AllowEmpty = true
	f.equal([]string{"a pruned"}, verbs(f.apply(empty)))
}

func TestNothingIsPrunedWhileAFileIsBroken(t *testing.T) {
	f := setup(t)
	f.apply(request("/site", "a", "b", "c"))
	req := request("/site", "a")
	req.Partial, req.Broken = true, map[string]string{"/site/b.yaml": "a slip"}
	f.apply(req)
	f.equal("a slip", f.head("b").Origin.SyncError)
	f.equal("/site/c.yaml no longer declares it, but nothing is pruned while /site/b.yaml is broken", f.head("c").Origin.SyncError)

	f.apply(request("/site", "a", "b", "c"))
	f.equal("", f.head("b").Origin.SyncError)
}

func TestABrokenGateHoldsBackEditsAndNewAgents(t *testing.T) {
	f := setup(t)
	f.apply(request("/site", "a=one"))
	req := request("/site", "a=two", "b=new")
	req.Partial = true
	req.Gated = map[api.Ref]string{req.Objects[0].Ref(): "gated", req.Objects[1].Ref(): "gated"}
	f.equal([]string{"a unchanged"}, verbs(f.apply(req)))
	f.equal(int64(1), f.head("a").Generation)
	f.equal("gated", f.head("a").Origin.SyncError)
}

func TestAWatchedSourceKeepsItsResourcesUnlessForced(t *testing.T) {
	f := setup(t)
	f.apply(request("/site", "a"))
	f.watch("/site")
	taker := request("/other", "a")
	f.refused(taker, "source/site watches")

	taker.Force = true
	f.apply(taker)
	f.equal("/site", f.head("a").Origin.TakenFrom)

	rescan := request("/site", "a")
	rescan.Partial = true
	f.equal(1, len(f.apply(rescan).Conflicts))
	f.equal("/other", f.head("a").Origin.Owner)
}

func TestAResourceThatMovesBetweenSourcesKeepsItsIdentity(t *testing.T) {
	f := setup(t)
	f.apply(request("/old", "a", "stays"))
	f.watch("/old")
	uid := f.head("a").UID
	to := request("/new", "a")
	from := request("/old", "stays")
	from.Partial = true
	from.Others = map[string]api.Set{"/new": api.NewSet(to.Objects...)}
	f.apply(from)
	f.apply(to)
	f.equal([]string{uid, "/new", ""}, []string{f.head("a").UID, f.head("a").Origin.Owner, f.head("a").Origin.SyncError})
}

func TestAnotherWorkspaceKeepsItsQueue(t *testing.T) {
	f := setup(t)
	workspace := func(curing string) plan.Request {
		dir := t.TempDir()
		text := "name: " + curing + "\nagent: a\nqueue: inbox\n"
		if err := os.WriteFile(filepath.Join(dir, "c.curing.yaml"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return plan.Request{Owner: dir, Objects: new(load.Loader).Path(dir).Objects}
	}
	first, second := workspace("first"), workspace("second")
	f.apply(first)
	f.refused(second, "would take the items of inbox")
	f.refused(workspace("first"), "belongs to another workspace")

	if err := os.RemoveAll(first.Owner); err != nil {
		t.Fatal(err)
	}
	f.equal([]string{"second created"}, verbs(f.apply(second)))
}
