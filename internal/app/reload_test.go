package app

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"leather/api"
	"leather/store"
)

// Each way of saving takes the agent "a" from the prompt "one" to "two", and must not delete it on the way.
func TestHotReload(t *testing.T) {
	one, two := agentFile("a", "one"), agentFile("a", "two")
	plain := func(r *rig) { r.save("w/a.agent.md", one) }
	for name, c := range map[string]struct{ before, edit func(*rig) }{
		"a rename save": {plain, func(r *rig) { r.save("w/a.agent.md", two) }},
		"truncate, then write": {plain, func(r *rig) {
			r.must(os.Truncate(r.path("w/a.agent.md"), 0))
			r.awaitReason(api.KindAgent, "a", api.Synced, "LastGoodSpec")
			r.must(os.WriteFile(r.path("w/a.agent.md"), []byte(two), 0o600))
		}},
		"a broken file that an editor moves aside to mend": {plain, func(r *rig) {
			r.save("w/keep.toolset.yaml", "name: keep\ntools: [x]\n")
			r.save("w/a.agent.md", "---\nname: [\n---\n")
			r.awaitReason(api.KindAgent, "a", api.Synced, "LastGoodSpec")
			r.clock.stop()
			r.must(os.Rename(r.path("w/a.agent.md"), r.path("w/a.agent.md~")))
			r.pause(40 * time.Millisecond)
			r.save("w/a.agent.md", two)
		}},
		"a move into a new subdirectory, and an edit there": {plain, func(r *rig) {
			r.must(os.MkdirAll(r.path("w/x/y"), 0o700))
			r.must(os.Rename(r.path("w/a.agent.md"), r.path("w/x/y/a.agent.md")))
			await(r, r.path("w/x/y/a.agent.md"), func() string { return r.stored(api.KindAgent)[0].Head().Origin.File })
			r.save("w/x/y/a.agent.md", two)
		}},
		"a ..data swap": {func(r *rig) {
			r.save("w/..1/a.agent.md", one)
			r.link("w/..data", "..1")
			r.link("w/a.agent.md", "..data/a.agent.md")
		}, func(r *rig) {
			r.save("w/..2/a.agent.md", two)
			r.link("w/..data", "..2")
			r.must(os.RemoveAll(r.path("w/..1")))
		}},
		"a repointed root, and an edit there": {func(r *rig) {
			r.save("v1/a.agent.md", one)
			r.link("w", "v1")
		}, func(r *rig) {
			r.save("v2/a.agent.md", agentFile("a", "between"))
			r.link("w", "v2")
			r.awaitAgents("a=between")
			r.save("v2/a.agent.md", two)
		}},
		"a root that is removed and made again": {plain, func(r *rig) {
			r.must(os.RemoveAll(r.path("w")))
			await(r, false, func() bool { return api.IsReady(r.stored(api.KindSource)[0]) })
			r.save("w/a.agent.md", two)
		}},
		"git checkout": {func(r *rig) {
			r.save("w/new/a.agent.md", two)
			r.git("init")
			r.commit()
			r.git("tag", "two")
			r.must(os.RemoveAll(r.path("w/new")))
			r.save("w/old/a.agent.md", one)
			r.commit()
		}, func(r *rig) { r.git("checkout", "two") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			c.before(r)
			r.start("w")
			r.awaitAgents("a=one")
			uid := r.stored(api.KindAgent)[0].Head().UID
			c.edit(r)
			r.awaitAgents("a=two")
			r.awaitReason(api.KindAgent, "a", api.Synced, "Synced")
			if r.stored(api.KindAgent)[0].Head().UID != uid {
				t.Error("the agent was deleted and made again")
			}
		})
	}
}

func (r *rig) git(args ...string) {
	r.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		r.Skip("git is not installed")
	}
	options := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "maintenance.auto=false"}
	cmd := exec.Command("git", append(options, args...)...)
	cmd.Dir, cmd.Env = r.path("w"), []string{"HOME=" + r.root, "PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func (r *rig) commit() {
	r.git("add", ".")
	r.git("commit", "-m", "edit")
}

func TestAResourceMovesBetweenWatchedDirectories(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.save("from/a.agent.md", agentFile("a", "one"))
	r.save("from/b.agent.md", agentFile("b", "stays"))
	r.must(os.Mkdir(r.path("to"), 0o700))
	r.start("from", "to")
	r.save("to/a.agent.md", agentFile("a", "two"))
	r.awaitReason(api.KindSource, "to", api.Ready, "InvalidFiles")
	r.awaitAgents("a=one", "b=stays")
	r.must(os.Remove(r.path("from/a.agent.md")))
	r.awaitAgents("a=two", "b=stays")
}

func TestADirectoryThatFillsAgainFileByFileLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.save("w/a.agent.md", agentFile("a", "one"))
	r.save("w/b.agent.md", agentFile("b", "one"))
	r.start("w")
	uid := r.stored(api.KindAgent)[1].Head().UID
	for _, name := range []string{"a.agent.md", "b.agent.md"} {
		r.must(os.Rename(r.path("w/"+name), r.path(name)))
	}
	r.awaitReason(api.KindSource, "w", api.Ready, "Empty")
	r.clock.stop()
	r.must(os.Rename(r.path("a.agent.md"), r.path("w/a.agent.md")))
	r.pause(40 * time.Millisecond) // a slow copy
	r.must(os.Rename(r.path("b.agent.md"), r.path("w/b.agent.md")))
	r.awaitReason(api.KindAgent, "b", api.Synced, "Synced")
	await(r, uid, func() string { return r.stored(api.KindAgent)[1].Head().UID })
}

// Each deletion leaves the store just as the one before did.
func TestARescanRestoresWhatIsDeletedAgainAndAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.save("w/a.agent.md", agentFile("a", "one"))
	r.save("top/w.yaml", "apiVersion: leather/v1\nkind: Source\nmetadata: {name: w}\n"+
		"spec: {path: "+r.path("w")+", interval: 100ms}\n")
	r.start("top")
	for range 3 {
		r.awaitAgents("a=one")
		r.must(r.server.Store().EditResources(t.Context(), func(store.Reader) (store.Edit, error) {
			return store.Edit{Delete: []api.Ref{{Kind: api.KindAgent, Name: "a"}}}, nil
		}))
	}
	r.awaitAgents("a=one")
}
