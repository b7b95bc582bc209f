//go:build peers

package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/internal/dev/pgtest"
	"leather/store"
)

// newSharedOffice is an office in a PostgreSQL database.
func newSharedOffice(t *testing.T, specs officeSpecs) *office {
	t.Helper()
	t.Parallel()
	return openOffice(t, pgtest.URL(t), specs)
}

// startNodes starts servers together, each with a state directory of its name, and returns once all answer.
func (w *workspace) startNodes(names string, args ...string) map[string]*process {
	w.t.Helper()
	nodes := map[string]*process{}
	for name := range strings.FieldsSeq(names) {
		nodes[name] = w.spawn(append([]string{"serve", "--node-name", name, "--state-dir", name}, args...)...)
	}
	for name, p := range nodes {
		w.eventually("node "+name, func() bool { return p.hasExited() || strings.Contains(p.log(), "msg=serving") })
		if p.hasExited() {
			w.t.Fatalf("node %s exited", name)
		}
	}
	return nodes
}

func (p *process) send(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

// freeze returns once every thread has stopped, which can be well after the signal.
func (p *process) freeze() {
	p.t.Helper()
	p.send(syscall.SIGSTOP)
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		p.t.Fatalf("the process did not stop: status %#x, %v", status, err)
	}
}

func (p *process) awaitLog(text string) {
	p.t.Helper()
	if !poll(func() bool { return strings.Contains(p.log(), text) }) {
		p.t.Fatalf("the log never said %q", text)
	}
}

// stock opens the store and puts n items in a queue.
func (w *workspace) stock(queue string, n int) *store.Store {
	w.t.Helper()
	st, err := w.location().Open(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { _ = st.Close() })
	var stock store.Submission
	for i := range n {
		hide := api.Hide{Header: api.NewHeader(api.KindHide, store.NewID("hide_note")), HideKind: "note"}
		stock.Hides = append(stock.Hides, store.NewHide{Hide: hide, Content: store.NewBlob(fmt.Append(nil, "item ", i))})
		stock.Items = append(stock.Items, api.Item{Queue: queue, Hide: hide.Name})
	}
	if _, err := st.Submit(w.t.Context(), stock); err != nil {
		w.t.Fatal(err)
	}
	return st
}

func succeeded(t testing.TB, st *store.Store, agent string) int64 {
	tally, _ := st.Read(t.Context()).Tally(store.TallyFilter{Agent: agent}) // the database may be away
	return tally.Succeeded
}

const oneStage = `
{apiVersion: leather/v1, kind: Agent, metadata: {name: a}, spec: {systemPrompt: Go on.}}
---
{apiVersion: leather/v1, kind: Queue, metadata: {name: in}, spec: {concurrency: 64}}
---
{apiVersion: leather/v1, kind: Curing, metadata: {name: first}, spec: {agent: a, queue: in}}
`

const ticking = `---
{apiVersion: leather/v1, kind: Agent, metadata: {name: clock}, spec: {systemPrompt: Tick.}}
---
{apiVersion: leather/v1, kind: Lifecycle, metadata: {name: tick}, spec: {agent: clock, schedule: '@every 1s'}}
`

// noteFirings keeps each firing's second, which its item takes with it when its run ends.
const noteFirings = `CREATE TABLE firings (id TEXT PRIMARY KEY, slot BIGINT);
	CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
	'BEGIN INSERT INTO firings VALUES (NEW.id, NEW.enqueued_at / 1000000) ON CONFLICT DO NOTHING; RETURN NULL; END';
	CREATE TRIGGER note AFTER INSERT ON items FOR EACH ROW WHEN (NEW.queue = '@schedule:tick') EXECUTE FUNCTION note()`

func TestThreeNodesLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	const total = 1000
	w, database := newWorkspace(t), pgtest.New(t)
	w.useStore(database.URL(t))
	// The model answers only so many items, so that each fault falls in the midst of the work.
	var asked, allowed atomic.Int64
	defer allowed.Store(2 * total)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.System() != "Tick." {
			n := asked.Add(1)
			poll(func() bool { return n <= allowed.Load() })
		}
		return modeltest.Response{Content: "done"}
	})
	nodes := w.startNodes("a b c", "--max-runs", "8") // on an empty database
	pgtest.Exec(t, w.store, noteFirings)
	w.pipe(oneStage+ticking, "apply", "-f", "-")
	st := w.stock("in", total)
	flow := func(until, most int64) {
		t.Helper()
		allowed.Store(most)
		w.eventually(fmt.Sprint(until, " items"), func() bool { return succeeded(t, st, "a") >= until })
	}
	flow(100, 400)
	nodes["a"].kill()
	flow(200, 500)
	nodes["b"].freeze()
	w.eventually("both to be given up", func() bool {
		all, err := st.Read(t.Context()).Nodes()
		return err == nil && !all[0].Live() && !all[1].Live()
	})
	nodes["b"].send(syscall.SIGCONT)
	nodes["b"].awaitLog("joined again")
	w.startNodes("a", "--max-runs", "8")
	flow(600, 900)
	database.Crash()
	database.Start(t)
	flow(total, 2*total)
	ticks := succeeded(t, st, "clock")
	w.eventually("more slots", func() bool { return succeeded(t, st, "clock") >= ticks+2 })
	w.run("suspend", "lifecycle/tick")

	conn, err := pgx.Connect(t.Context(), w.store)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	for what, query := range map[string]string{
		"artifacts beyond one for each item": `SELECT count(*) - 1000 FROM artifacts WHERE curing = 'first'`,
		"items without an artifact":          `SELECT 1000 - count(DISTINCT hides) FROM artifacts WHERE curing = 'first'`,
		"runs beyond one for each item":      `SELECT count(*) - 1000 FROM runs WHERE agent = 'a'`,
		"runs that spent an attempt":         `SELECT count(*) FROM runs WHERE attempts > 1 OR phase = 'Failed'`,
		"nodes that did no work":             `SELECT 3 - count(DISTINCT node) FROM runs WHERE agent = 'a'`,
		"items left":                         `SELECT count(*) FROM items WHERE queue LIKE 'in%'`,
		"firings that share a slot":          `SELECT count(*) - count(DISTINCT slot) FROM firings`,
		"firings beyond their runs": `SELECT count(*) - (SELECT count(*) FROM runs WHERE agent = 'clock') FROM firings
			WHERE id NOT IN (SELECT id FROM items WHERE run = '')`,
		"migrations made twice": `SELECT count(*) - count(DISTINCT version) FROM format`,
	} {
		var n int
		if err := conn.QueryRow(t.Context(), query).Scan(&n); err != nil || n != 0 {
			t.Errorf("%s: %d, %v", what, n, err)
		}
	}
}

func TestAFrozenNodeWakesToFindItsRunGone(t *testing.T) {
	o := newSharedOffice(t, officeSpecs{model: "concurrency: 1"})
	o.model.Reply(errands([]string{"send/1"}, []string{"send/2"}))
	o.duringCalls(func(call string) {
		if call == "send/1" {
			o.model.Hold()
		}
	})
	frozen := o.startNodes("a")["a"]
	o.ingest("job", "x")
	o.awaitRequests(2)
	o.startNodes("b")
	frozen.freeze()
	o.model.Release() // it wakes to a reply that asks for send/2, and has the Model's one slot
	run := o.await(1, api.Succeeded)
	steps := func() int {
		all, err := o.store.Read(t.Context()).Steps(run.Name, 0)
		o.same("error", nil, err)
		return len(all)
	}
	before := steps()
	frozen.send(syscall.SIGCONT)
	frozen.awaitLog("joined again")
	frozen.stop()
	o.same("calls", []string{"send/1", "send/2"}, o.called())
	o.same("answer", "Work|did send/1|did send/2", o.answer(run))
	o.same("run", run, o.await(1, api.Succeeded))
	o.same("node, attempts, steps and model calls", []any{"b", 1, before, 4},
		[]any{run.Node, run.Attempts, steps(), len(o.model.Requests())})
}

func TestAFrozenNodeDoesNotFireWhatWasSuspendedMeanwhile(t *testing.T) {
	o := newSharedOffice(t, officeSpecs{})
	o.pipe(ticking+officeResource("Lifecycle", "witness", "agent: clerk, schedule: '@every 1s'"), "apply", "-f", "-")
	frozen := o.startNodes("a")["a"]
	o.eventually("a firing", func() bool { return succeeded(t, o.store, "clock") > 0 })
	frozen.freeze()
	o.run("suspend", "lifecycle/tick")
	slot := func() (mark struct{ Slot time.Time }) {
		_, err := o.store.Read(t.Context()).Mark("slot/tick", &mark)
		o.same("error", nil, err)
		return mark
	}
	last, witnessed := slot(), succeeded(t, o.store, "clerk")
	o.eventually("the next slot", func() bool { return time.Since(last.Slot) > time.Second })
	frozen.send(syscall.SIGCONT)
	o.eventually("further slots", func() bool { return succeeded(t, o.store, "clerk") > witnessed+2 })
	o.same("the last slot", last, slot())
}

func TestADeadNodesDeliveryIsMadeByAnother(t *testing.T) {
	o := newSharedOffice(t, officeSpecs{})
	answer := make(chan struct{})
	defer close(answer)
	o.duringCalls(func(string) { <-answer })
	o.pipe(officeResource("Lifecycle", "boot",
		fmt.Sprintf(`agent: clerk, schedule: once, output: [{type: http, url: "%s/booted"}]`, o.outside.URL)), "apply", "-f", "-")
	dying := o.startNodes("a")["a"]
	o.eventually("the first try", func() bool { return len(o.called()) == 1 })
	o.duringCalls(nil)
	o.startNodes("b")
	o.same("posts while its node lives", 1, len(o.called()))
	dying.kill()
	o.eventually("the delivery", func() bool { return o.count("items") == 0 })
	o.same("runs and posts", []int{1, 2}, []int{o.count("runs"), len(o.called())})
}

func TestAnOutageLongerThanALeaseKillsNoNode(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	o := openOffice(t, database.URL(t), officeSpecs{
		model: "concurrency: 2, budget: {tokensPerDay: 100000}", queue: "concurrency: 4",
	})
	o.model.Reply(errands([]string{"send/1"}))
	o.model.Hold()
	nodes := o.startNodes("a b", "--max-runs", "2", "--api", "--api-addr", "127.0.0.1:0")
	o.stock("inbox", 4)
	o.await(4, api.Running)
	o.awaitRequests(2)
	before, err := o.store.Read(t.Context()).Nodes()
	o.same("error", nil, err)
	database.Stop()
	lapsed := time.Now().Add(before[0].Expires.Sub(before[0].Renewed))
	o.model.Release()
	for _, p := range nodes {
		o.same("intake", http.StatusServiceUnavailable, p.intake("job"))
	}
	o.eventually("the leases to run out", func() bool { return time.Now().After(lapsed) })
	database.Start(t)
	o.eventually("the runs", func() bool { return succeeded(t, o.store, "clerk") == 4 })
	after, err := o.store.Read(t.Context()).Nodes()
	o.same("error", nil, err)
	for i := range before {
		o.same("incarnation", before[i].Incarnation, after[i].Incarnation)
	}
	for _, run := range o.runs(api.Succeeded) {
		o.same("attempts", 1, run.Attempts)
	}
	o.same("tool and model calls", []int{4, 8}, []int{len(o.called()), len(o.model.Requests())})
}

func TestAStoppingNodeHandsItsRunOver(t *testing.T) {
	o := newSharedOffice(t, officeSpecs{model: "concurrency: 1"})
	o.model.Hold()
	leaving := o.startNodes("a")["a"]
	o.ingest("job", "x")
	o.awaitRequests(1)
	staying := o.startNodes("b")["b"]

	_, stderr, code := o.try("y", "workflow", "run", "-f", "office.yaml", "--curing", "job", "--queue", "inbox")
	if code == 0 || !strings.Contains(stderr, "works the queues") {
		t.Errorf("a workflow beside live nodes: exit %d, %s", code, stderr)
	}
	o.same("node", "a", o.await(1, api.Running).Node)

	leaving.send(syscall.SIGTERM)
	leaving.awaitLog("msg=stopping")
	leaving.stop()
	o.awaitRequests(2)
	o.model.Release()
	run := o.await(1, api.Succeeded)
	o.same("node, attempts and a loss", []any{"b", 1, false}, []any{
		run.Node, run.Attempts, strings.Contains(staying.log(), "is lost"),
	})
}

// BenchmarkTakeover measures from a node's kill -9 until another has repeated its run's model call.
func BenchmarkTakeover(b *testing.B) {
	w := newWorkspace(b)
	w.useStore(pgtest.New(b).URL(b))
	w.model.Hold()
	w.pipe(oneStage, "apply", "-f", "-")
	holder := w.startNodes("n")["n"]
	w.stock("in", 1)
	w.model.Await(1)
	b.ResetTimer()
	for i := range b.N {
		b.StopTimer()
		name := fmt.Sprint("n", i)
		heir := w.startNodes(name)[name]
		b.StartTimer()
		holder.kill()
		w.model.Await(i + 2)
		holder = heir
	}
}
