//go:build peers

package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const kubectlSite = `apiVersion: leather/v1
kind: Agent
metadata: {name: sorter, labels: {team: infra}}
spec: {systemPrompt: Label the issue.}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: triage, labels: {team: infra}}
spec: {agent: sorter, queue: inbox}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: late}
spec: {agent: writer, queue: drafts}
`

const kubectlWriter = "apiVersion: leather/v1\nkind: Agent\nmetadata: {name: writer}\nspec: {systemPrompt: Write.}\n"

func kubectlWorkspace(t *testing.T, flags ...string) *workspace {
	t.Helper()
	if _, err := exec.LookPath("kubectl"); err != nil {
		t.Fatal("kubectl is missing; make test-all installs it")
	}
	w := newWorkspace(t)
	w.write("site/all.yaml", kubectlSite)
	w.write("writer.yaml", kubectlWriter)
	w.serve(append([]string{"-f", "site", "--tls-addr", "127.0.0.1:0"}, flags...)...)
	w.write("kubeconfig", w.run("kubeconfig"))
	w.env = append(w.env, "KUBECONFIG="+w.path("kubeconfig"), "KUBE_EDITOR=sed -i.bak s/Label/Sort/", "TMPDIR="+w.dir)
	return w
}

func (w *workspace) kubectl(args string) *exec.Cmd {
	cmd := exec.Command("kubectl", strings.Fields(args)...)
	cmd.Dir, cmd.Env = w.dir, w.env
	return cmd
}

func (w *workspace) kubectlSays(args string, succeeds bool, pattern string) {
	w.t.Helper()
	out, err := w.kubectl(args).CombinedOutput()
	if (err == nil) != succeeds || !regexp.MustCompile(pattern).Match(out) {
		w.t.Errorf("kubectl %s: %v, want %q in:\n%s", args, err, pattern, out)
	}
}

func TestKubectlReads(t *testing.T) {
	t.Parallel()
	w := kubectlWorkspace(t)
	w.write("site/all.yaml", strings.Replace(kubectlSite, "the issue", "this issue", 1))
	w.shows("Configured", "events")
	for args, pattern := range map[string]string{
		"wait --for=condition=Ready curing/triage --timeout=60s": `^curing.leather/triage condition met\n$`,

		"api-resources": `^NAME .*\n(?s:.*)curings +leather/v1 +false +Curing`,
		"version":       `Server Version: .*v\d+\.\d+`,
		"get curings": `^NAME +READY +AGENT +QUEUE +DEPTH .*REASON\n` +
			`late +False +writer .*\ntriage +True +sorter +inbox`,
		"get curing triage -o wide":        `OUTPUT +REVISION`,
		"get all":                          `(?s)agent.leather/sorter.*curing.leather/triage`,
		"get events":                       `Configured +agent/sorter`,
		"get agent/sorter -o yaml":         `systemPrompt: Label this issue`,
		"get curings -l team=infra -oname": `^curing.leather/triage\n$`,
		"describe agent sorter": `(?s)System Prompt: +Label this issue.*Events:.*` +
			`Normal +Configured +\d+s +leather +generation 2`,
		"describe curings": `(?s)Name: +late.*writer.*Name: +triage`,
	} {
		w.kubectlSays(args, true, pattern)
	}
	w.kubectlSays("get agent nobody", false, `NotFound.*nobody`)
	w.kubectlSays("get agents --token wrong", false, `logged in`)
	w.kubectlSays("wait --for=condition=Ready curing/late --timeout=1s", false, `timed out|deadline`)
}

func TestKubectlWatchesAndWaits(t *testing.T) {
	t.Parallel()
	w := kubectlWorkspace(t, "--api-token", "given: \"as a flag\"")
	start := func(args string) *process {
		p := &process{t: t, cmd: w.kubectl(args), exited: make(chan struct{})}
		p.cmd.Stdout, p.cmd.Stderr = p, p
		if err := p.cmd.Start(); err != nil {
			t.Fatal(err)
		}
		go func() {
			defer close(p.exited)
			_ = p.cmd.Wait() // wait reports the code
		}()
		t.Cleanup(p.kill)
		return p
	}
	wait, watch := start("wait --for=condition=Ready curing/late --timeout=60s"), start("get curings -w")
	w.eventually("the first rows", func() bool { return regexp.MustCompile(`late +False`).MatchString(watch.log()) })
	w.run("apply", "-f", "writer.yaml")
	w.eventually("the change", func() bool { return regexp.MustCompile(`late +True +writer +drafts`).MatchString(watch.log()) })
	if code := wait.wait(); code != 0 || wait.log() != "curing.leather/late condition met\n" {
		t.Errorf("kubectl wait: exit %d\n%s", code, wait.log())
	}
}

func TestKubectlIsToldToWriteWithLeather(t *testing.T) {
	t.Parallel()
	w := kubectlWorkspace(t)
	before := w.run("get", "agents", "-o", "name")
	for _, args := range []string{
		"apply -f writer.yaml", "apply -f site", "apply --server-side -f writer.yaml", "create -f writer.yaml", "replace -f site",
		"delete agent sorter", "delete agents --all", "edit agent sorter", "label agent sorter a=b",
		`patch agent sorter --type merge -p {"spec":{"model":"x"}}`, `patch agent sorter -p {"spec":{"model":"x"}}`,
	} {
		w.kubectlSays(args, false, `leather apply`)
	}
	if after := w.run("get", "agents", "-o", "name"); after != before {
		t.Errorf("the agents were %q, and are %q", before, after)
	}
	w.run("diff", "-f", "site")
}
