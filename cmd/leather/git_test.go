package main

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"leather/api"
	"leather/store"
)

func TestGitCommitLandsWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	first := r.push("ws/a.yaml", agentYAML("a", "one"), "ws/c.yaml", echoCuring, "ws/old.yaml",
		agentYAML("old", "x"), "other.yaml", agentYAML("outside", "x"))
	server := w.serve()
	w.follow("config", "url: 'file://"+r.bare+"', path: ws")
	w.sourceIs("config", "Ready", first, first)
	w.shows(`^config +True .*config.git//ws .*`+first[:12], "get", "sources")
	w.wantPrompt("outside", "")

	bad := r.push("ws/a.yaml", agentYAML("a", "two"), "ws/old.yaml", "", "ws/b.yaml", resourceYAML("Agent", "b", "{systemPromt: x}"))
	w.run("trigger", "source/config")
	wantParts(t, w.sourceIs("config", "InvalidFiles", first, bad),
		bad[:12]+" is not applied: ws/b.yaml:5", first[:12]+" keeps running")
	w.wantPrompt("a", "one")
	w.wantPrompt("old", "x")

	// With the remote gone, a new server runs the last good commit, and corrects drift from it.
	server.kill()
	if err := os.Rename(r.bare, r.bare+".away"); err != nil {
		t.Fatal(err)
	}
	_, warning, _ := w.try("", "delete", "agent/a")
	wantParts(t, warning, "source/config owns agent/a", "ws/a.yaml")
	w.serve()
	wantParts(t, w.sourceIs("config", "FetchFailed", first, bad),
		"does not appear to be a git repository", first[:12]+" keeps running")
	w.ingest("c", "hello")
	w.answersOf("c", 1)
	run, artifact := items[api.Run](w, "runs")[0], items[api.Artifact](w, "artifacts")[0]
	if run.Commit != first || artifact.Commit != first {
		t.Errorf("the run records %q and the artifact %q, want %s", run.Commit, artifact.Commit, first)
	}

	if err := os.Rename(r.bare+".away", r.bare); err != nil {
		t.Fatal(err)
	}
	w.syncs("config", r.push("ws/b.yaml", ""))
	w.wantPrompt("a", "two")
	w.wantPrompt("old", "")

	good := r.git("rev-parse", "HEAD")
	empty := r.push("ws/a.yaml", "", "ws/c.yaml", "", "ws/README.md", "Nothing.")
	w.run("trigger", "source/config")
	w.sourceIs("config", "Empty", good, empty)
	w.wantPrompt("a", "two")
	wantParts(t, w.run("delete", "source/config", "--prune"), "agent/a pruned")
}

func TestGitRefs(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	one := r.push("a.yaml", agentYAML("a", "one"))
	two := r.push("a.yaml", agentYAML("a", "two"))
	r.git("tag", "-a", "-m", "First", "v1", one)
	main := r.push("a.yaml", agentYAML("a", "main"))
	r.git("checkout", "-q", "-b", "team/next")
	next := r.push("a.yaml", agentYAML("a", "next"))
	w.serve()
	for _, c := range []struct{ ref, commit, prompt string }{
		{two, two, "two"}, {"v1", one, "one"}, {"", main, "main"}, {two[:8], two, "two"}, {"team/next", next, "next"},
	} {
		w.follow("config", "url: config.git, ref: '"+c.ref+"'")
		w.sourceIs("config", "Ready", c.commit, c.commit)
		w.wantPrompt("a", c.prompt)
	}
	r.git("reset", "-q", "--hard", one)
	forced := r.push("a.yaml", agentYAML("a", "forced"))
	w.syncs("config", forced)
	w.wantPrompt("a", "forced")
	w.follow("config", "url: config.git, ref: nope")
	wantParts(t, w.sourceIs("config", "FetchFailed", forced, forced), "couldn't find remote ref nope")
	w.follow("config", "url: config.git, path: nope")
	wantParts(t, w.sourceIs("config", "InvalidFiles", forced, main), "has no nope")
}

func TestGitSymlinks(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	w.write("private/x.yaml", agentYAML("private", "x"))
	r.write("config/ws/README.md", "x")
	r.link("ws/a.yaml", "../common/a.yaml")
	r.link("ws/later", "../build/out")
	r.link("top", ".")
	r.link("elsewhere", w.path("private"))
	good := r.push("common/a.yaml", agentYAML("a", "shared"))
	w.serve()
	w.follow("config", "url: config.git, path: ws")
	w.sourceIs("config", "Ready", good, good)
	w.wantPrompt("a", "shared")
	r.git("remote", "add", "origin", r.bare)
	w.run("diff", "-f", "config")
	for _, target := range []string{
		w.path("private"), "../../../../../../private", "../top/..", "missing/../../..", "../elsewhere",
	} {
		r.link("ws/out", target)
		w.refuses("would refuse the commit: ws/out: is a symlink", "diff", "-f", "config")
		bad := r.push()
		w.run("trigger", "source/config")
		wantParts(t, w.sourceIs("config", "InvalidFiles", good, bad), "ws/out: is a symlink")
		r.git("rm", "-q", "ws/out")
	}
	last := r.push("ws/c.yaml", echoCuring)
	w.syncs("config", last)
	w.ingest("c", "hello")
	w.answersOf("c", 1)
	for _, tree := range []string{"work", "commits/" + last + "/config"} {
		for name, want := range map[string]bool{"top": true, "ws/out": false, "elsewhere": false} {
			if _, err := os.Lstat(w.path("state/git/config/" + tree + "/" + name)); (err == nil) != want {
				t.Errorf("%s/%s: %v, want it there: %t", tree, name, err, want)
			}
		}
	}
	w.follow("config", "url: config.git, path: elsewhere/x.yaml")
	wantParts(t, w.sourceIs("config", "InvalidFiles", last, last), "elsewhere: is a symlink")
	w.wantPrompt("private", "")
}

func TestGitDriftAndIdleness(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.useStore("") // it watches SQLite's log
	r := w.repository("config")
	commit := r.push("a.yaml", agentYAML("a", "one"))
	w.env = append(w.env, "GIT_TRACE="+w.path("trace"))
	w.write("ws/source.yaml", resourceYAML("Source", "config", "{interval: 100ms, git: {url: ../config.git}}"))
	w.serve("-f", "ws")
	w.sourceIs("config", "Ready", commit, commit)
	w.shows(`^a +True`, "get", "agents")

	_, refusal, code := w.try(agentYAML("a", "mine"), "apply", "-f", "-")
	wantParts(t, refusal, "a.yaml:2 in the repository of source/config, which owns it")
	if code == 0 {
		t.Error("apply took a Source's resource")
	}
	_, warning, _ := w.try(agentYAML("a", "mine"), "apply", "--force", "-f", "-")
	wantParts(t, warning, "source/config owns agent/a, and will undo this")
	w.shows(`DriftCorrected .*agent/a`, "events")
	w.wantPrompt("a", "one")
	w.run("wait", "agent/a", "--for", "Ready")

	fetches := func() int { return strings.Count(w.textOf("trace"), "built-in: git fetch") }
	w.eventually("three syncs that write nothing", func() bool {
		before, n := w.textOf("state/"+store.FileName+"-wal"), fetches()
		w.eventually("more fetches", func() bool { return fetches() > n+3 })
		return w.textOf("state/"+store.FileName+"-wal") == before
	})
}

func TestGitMovesKeepState(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	x, y := agentYAML("x", "x"), agentYAML("y", "y")
	commit := r.push("left/x.yaml", x, "left/k.yaml", agentYAML("k", "k"), "left/l.yaml",
		agentYAML("l", "l"), "right/y.yaml", y, "right/r.yaml", agentYAML("r", "r"))
	w.write("ws/w.yaml", agentYAML("w", "w"))
	w.serve("-f", "ws")
	for _, side := range []string{"left", "right"} {
		w.follow(side, "url: config.git, path: "+side)
		w.sourceIs(side, "Ready", commit, commit)
	}
	w.run("suspend", "agent/x")
	uid := w.agentNamed("x").UID
	arrives := func(owner, file string) {
		t.Helper()
		var a api.Agent
		w.eventually("agent/x in "+file, func() bool { a = w.agentNamed("x"); return a.Origin.Owner == owner && a.Origin.File == file })
		if a.UID != uid || !a.Suspended || a.Generation != 1 {
			t.Fatalf("in %s, agent/x has lost its state: %+v", file, a.Metadata)
		}
	}
	w.syncs("left", r.push("left/x.yaml", "", "left/moved.yaml", x))
	arrives("git:left", "left/moved.yaml")
	// The Source that loses it syncs first.
	w.syncs("left", r.push("left/moved.yaml", "", "right/x.yaml", x))
	arrives("git:right", "right/x.yaml")
	// Each wants what the other has.
	w.syncs("right", r.push("right/x.yaml", "", "left/x.yaml", x, "left/l.yaml", "", "right/l.yaml", agentYAML("l", "l")))
	arrives("git:left", "left/x.yaml")

	w.write("ws/x.yaml", x)
	w.syncs("left", r.push("left/x.yaml", ""))
	arrives(w.path("ws"), w.path("ws/x.yaml"))
	r.push("right/x.yaml", x)
	if err := os.Remove(w.path("ws/x.yaml")); err != nil {
		t.Fatal(err)
	}
	arrives("git:right", "right/x.yaml")

	// While both declare it, the commit of the later one waits, whole.
	good := r.git("rev-parse", "HEAD")
	w.syncs("left", good)
	both := r.push("left/x.yaml", x, "left/new.yaml", agentYAML("new", "n"))
	w.run("trigger", "source/left")
	wantParts(t, w.sourceIs("left", "InvalidFiles", good, both), "left/x.yaml", "right/x.yaml", "source/right")
	w.wantPrompt("new", "")
}

func TestGitCommitDisturbsOnlyWhatItTouches(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	wait := "touch " + w.path("began") + "; until [ -e " + w.path("go") + " ]; do sleep 0.05; done; cat version >> " +
		w.path("seen") + "; echo x >> README.md"
	first := r.push("version", "one\n", "c.yaml", echoCuring,
		"a.yaml", resourceYAML("Agent", "a", "{systemPrompt: x, skills: [greet], hooks: {preRun: '"+wait+"'}}"),
		"greet/SKILL.md", "---\nname: greet\ndescription: Greets.\n---\nSay hello.\n",
		"tools.json", `{"tools": [{"name": "date", "description": "The date.", "command": "date"}]}`,
		"mcp-servers.yaml", "servers:\n- name: shell\n  command: shell-mcp tools.json\n  env: {API_TOKEN: hunter2hunter2}\n")
	w.serve()
	w.follow("config", "url: config.git")
	w.sourceIs("config", "Ready", first, first)
	w.run("wait", "mcpserver/shell", "curing/c", "--for", "Ready")
	before, server := w.agentNamed("a"), items[api.MCPServer](w, "mcpservers")[0]
	w.ingest("c", "early")
	w.eventually("the run to begin", func() bool { _, err := os.Stat(w.path("began")); return err == nil })

	second := r.push("version", "two\n")
	w.syncs("config", second)
	w.write("go", "")
	w.ingest("c", "late")
	w.answersOf("c", 2)
	if got := w.textOf("seen"); got != "one\ntwo\n" {
		t.Errorf("the runs saw %q, want each its own commit's file", got)
	}
	after, now := w.agentNamed("a"), items[api.MCPServer](w, "mcpservers")[0]
	if after.Generation != 1 || after.Status.Revision != before.Status.Revision ||
		now.Generation != 1 || now.Status.PID != server.Status.PID {
		t.Errorf("the commit disturbed what it did not change:\n%+v\n%+v", after, now)
	}
	if all := w.run("get", "all", "-o", "json"); strings.Contains(all, "hunter2") || strings.Contains(all, "scratch") {
		t.Errorf("a secret or a passing path is stored:\n%s", all)
	}
	w.syncs("config", r.push())
	old := w.path("state/git/config/commits/" + first + "/config")
	left, _ := filepath.Glob(old + "/*")
	if want := []string{old + "/README.md"}; !slices.Equal(left, want) {
		t.Errorf("the old checkout holds %q, want only what the run changed", left)
	}
}

func TestGitStateDirectoryMovesWithoutItsCheckouts(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	commit := r.push("a.yaml", resourceYAML("Agent", "a", "{systemPrompt: x, hooks: {preRun: cat README.md}}"), "c.yaml", echoCuring)
	server := w.serve()
	w.follow("config", "url: config.git")
	w.sourceIs("config", "Ready", commit, commit)
	server.stop()
	must(t, os.RemoveAll(w.path("state/git")))
	must(t, os.Rename(w.path("state"), w.path("moved")))
	w.env = append(w.env, "LEATHER_STATE_DIR="+w.path("moved"))
	w.serve()
	w.sourceIs("config", "Ready", commit, commit)
	if got, want := w.agentNamed("a").Origin.BaseDir, w.path("moved/git/config/work"); got != want {
		t.Errorf("the base directory is %s, want %s", got, want)
	}
	w.ingest("c", "hello")
	w.answersOf("c", 1)
}

func TestGitPushWebhook(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "HOOK=key")
	r := w.repository("config")
	first := r.push("hook.yaml", resourceYAML("Webhook", "github", "{secret: {env: HOOK}, sync: [config, typo]}"))
	server := w.serve("--webhook-addr", "127.0.0.1:0")
	w.follow("config", "url: config.git")
	w.sourceIs("config", "Ready", first, first)
	w.shows(`cannot sync source/typo`, "describe", "webhook/github")
	second := r.push("a.yaml", agentYAML("a", "one"))
	sendHook(t, http.StatusUnauthorized, http.MethodPost, server.url()+"/webhooks/github", "{}")
	if strings.Contains(w.run("get", "source/config", "-o", "yaml"), "triggers:") {
		t.Error("an unsigned request triggered a sync")
	}
	wantParts(t, asGitHub(t, http.StatusAccepted, server, "1", "{}"), `{"sync":["config"]}`)
	w.sourceIs("config", "Ready", second, second)
}
