package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"leather/api"
)

// repository is a bare repository, and a clone from which the test pushes to it.
type repository struct {
	*workspace
	bare, clone string
}

func (w *workspace) repository(name string) *repository {
	w.t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		w.t.Skip("git is not installed")
	}
	r := &repository{w, w.path(name + ".git"), name}
	r.write(name+"/README.md", "Our agents.\n")
	r.git("init", "-q", "-b", "main")
	r.git("init", "-q", "-b", "main", "--bare", r.bare)
	return r
}

func (r *repository) git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = r.path(r.clone), r.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// push commits pairs of a file's name and its content, of which "" removes it, and returns the commit.
func (r *repository) push(files ...string) string {
	r.t.Helper()
	for i := 0; i < len(files); i += 2 {
		if files[i+1] == "" {
			r.git("rm", "-q", files[i])
		} else {
			r.write(r.clone+"/"+files[i], files[i+1])
		}
	}
	r.git("add", "-A")
	r.git("commit", "-q", "--allow-empty", "-m", "Change")
	r.git("push", "-q", "--force", "--tags", r.bare, "HEAD")
	return r.git("rev-parse", "HEAD")
}

func (r *repository) link(name, target string) {
	r.t.Helper()
	if err := os.Symlink(target, r.path(r.clone+"/"+name)); err != nil {
		r.t.Fatal(err)
	}
}

func resourceYAML(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: leather/v1\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", kind, name, spec)
}

// follow applies a git Source that syncs only when it is triggered.
func (w *workspace) follow(name, git string) {
	w.t.Helper()
	w.pipe(resourceYAML("Source", name, "{interval: 1h, git: {"+git+"}}"), "apply", "-f", "-")
}

// sourceIs waits until a Source has applied one commit, has attempted another, and has a reason. It returns the message.
func (w *workspace) sourceIs(name, reason, applied, attempted string) (message string) {
	w.t.Helper()
	var status api.SourceStatus
	if !poll(func() bool {
		for _, s := range items[api.Source](w, "sources") {
			if s.Name == name && s.Status.ObservedGeneration == s.Generation {
				status = s.Status
			}
		}
		ready := status.Condition(api.Ready)
		return ready != nil && ready.Reason == reason && status.Commit == applied && status.AttemptedCommit == attempted
	}) {
		w.t.Fatalf("source/%s never was %s on %q after %q; last: %+v", name, reason, applied, attempted, status)
	}
	w.settle() // what the commit declares is reconciled apart from its Source
	return status.Condition(api.Ready).Message
}

// syncs triggers a Source, and waits until it has applied a commit.
func (w *workspace) syncs(name, commit string) {
	w.t.Helper()
	w.run("trigger", "source/"+name)
	w.sourceIs(name, "Ready", commit, commit)
}

func (w *workspace) agentNamed(name string) api.Agent {
	w.t.Helper()
	for _, a := range items[api.Agent](w, "agents") {
		if a.Name == name {
			return a
		}
	}
	return api.Agent{}
}

func (w *workspace) wantPrompt(agent, want string) {
	w.t.Helper()
	if got := w.agentNamed(agent).Spec.SystemPrompt; got != want {
		w.t.Fatalf("agent/%s has the prompt %q, want %q", agent, got, want)
	}
}

func agentYAML(name, prompt string) string {
	return resourceYAML("Agent", name, "{systemPrompt: "+prompt+"}")
}

var echoCuring = resourceYAML("Model", "default", "{provider: echo}") + resourceYAML("Curing", "c", "{agent: a, queue: q}")
