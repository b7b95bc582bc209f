//go:build peers

package main

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"leather/api"
	"leather/internal/dev/pgtest"
)

// behindLink starts a node that reaches the database through a network of its own.
func (w *workspace) behindLink(name string, args ...string) (*process, *pgtest.Link) {
	w.t.Helper()
	link := pgtest.NewLink(w.t, w.store)
	return w.startNodes(name, append(args, "--store", link.URL, "--api", "--api-addr", "127.0.0.1:0")...)[name], link
}

func (p *process) intake(curing string) (status int) {
	p.t.Helper()
	resp, err := http.Post(p.url()+"/intake?kind=note&curing="+curing, "text/plain", strings.NewReader("x"))
	if err != nil {
		p.t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func TestANodeThatIsCutOffStartsNothingAndCatchesUp(t *testing.T) {
	o := newSharedOffice(t, officeSpecs{model: "concurrency: 1"})
	o.pipe(officeResource("Curing", "own", "agent: clerk, queue: own, nodeSelector: {cut: 'off'}"), "apply", "-f", "-")
	o.model.Reply(errands([]string{"send/1"}, []string{"send/2"}))
	o.duringCalls(func(call string) {
		if call == "send/1" {
			o.model.Hold()
		}
	})
	alone, link := o.behindLink("a", "--node-label", "cut=off")
	o.ingest("job", "x")
	o.awaitRequests(2)
	o.startNodes("b")
	link.Cut()
	o.model.Release() // the reply that asks for send/2 still reaches it
	o.same("intake", http.StatusServiceUnavailable, alone.intake("job"))
	run := o.await(1, api.Succeeded)
	o.shows(`^a +Lost .*\nb +Live +leader`, "get", "nodes")
	o.run("suspend", "curing/own")
	o.ingest("own", "y")

	link.Mend()
	alone.awaitLog("joined again")
	o.shows(`a +False +Suspended`, "describe", "curing/own")
	alone.stop()
	o.same("calls", []string{"send/1", "send/2"}, o.called())
	o.same("run", run, o.await(1, api.Succeeded))
	o.same("node, attempts, runs and items", []any{"b", 1, 1, 1}, []any{run.Node, run.Attempts, o.count("runs"), o.count("items")})
}

func TestANodeReplacesConnectionsThatFallSilent(t *testing.T) {
	o := newSharedOffice(t, officeSpecs{})
	node, link := o.behindLink("a")
	link.Forget()
	o.ingest("job", "x")
	o.await(1, api.Succeeded)
	o.same("intake", http.StatusAccepted, node.intake("job"))
	node.stop()
	if strings.Contains(node.log(), "no answer within") {
		t.Error("it waited for a call to time out")
	}
}

func TestAnOutageIsNoFaultOfAnyResource(t *testing.T) {
	t.Parallel()
	w, database := newWorkspace(t), pgtest.New(t)
	w.useStore(database.URL(t))
	w.write("home/drop/first.txt", "first")
	w.pipe(oneStage+officeResource("Worker", "drop", "path: ~/drop, interval: 1h, output: {queue: in}"), "apply", "-f", "-")
	node := w.serve()
	w.awaitArtifacts(1)
	database.Stop()
	w.write("home/drop/second.txt", "second")
	node.send(syscall.SIGHUP)
	node.awaitLog("reloading")
	node.awaitLog("cannot renew")
	database.Start(t)
	w.awaitArtifacts(2)
	w.neverWarned("ReconcileFailed|PollFailed|SettingsNotApplied")
	if strings.Contains(node.log(), "ReconcileFailed") {
		t.Error("a resource was blamed")
	}
}
