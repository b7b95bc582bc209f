package subagent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/spec/config"
	"leather/internal/work/subagent"
	"leather/store"
)

var defaults = config.Subagents{
	MaxDepth: 2, MaxChildren: 8, MaxParallel: 4, TimeoutSeconds: 60, MaxIterations: 5, MaxAggregateChars: 100,
}

// fixture is a parent run on a real store. In place of the agent loop, each child waits for the test to end it.
type fixture struct {
	t      *testing.T
	dir    string
	limits config.Subagents
	store  *store.Store

	supervisor *subagent.Supervisor
	ctx        context.Context
	// running receives each child as it gets its turn.
	running chan *execution
	// idle receives when a tool call begins to wait.
	idle chan struct{}
}

type execution struct {
	id     string
	answer chan string
	// block makes the child stop without ending, as one does that needs an approval.
	block chan error
}

// view is what the tools say of a child.
type view struct{ ID, Status, Output, Error, Note string }

func setup(t *testing.T, limits config.Subagents) *fixture {
	t.Parallel()
	f := &fixture{t: t, dir: t.TempDir(), limits: limits, running: make(chan *execution, 16), idle: make(chan struct{}, 16)}
	f.open()
	t.Cleanup(func() { f.close(false) })
	root := api.Run{Header: api.NewHeader(api.KindRun, "root"), Agent: "lead"}
	f.must(f.store.Start(t.Context(), &store.NewRun{Run: root, Definition: store.NewBlob([]byte("{}"))}))
	return f
}

func (f *fixture) open() {
	st, err := store.Open(f.t.Context(), f.dir)
	f.must(err)
	f.store = st
	f.supervisor, f.ctx = subagent.New(f.t.Context(), subagent.Parent{
		Store: st, Limits: f.limits, Run: "root", Root: "root", Pause: f.t.Context(),
		Definition: &agent.Definition{Agent: "lead"},
		Encode:     func(*agent.Definition) (store.Blob, error) { return store.NewBlob([]byte("{}")), nil },
		Execute:    f.execute,
		Idle: func() func() {
			select {
			case f.idle <- struct{}{}:
			default:
			}
			return func() {}
		},
	})
}

func (f *fixture) close(resumes bool) {
	f.supervisor.Close(resumes)
	f.must(f.store.Close())
}

func (f *fixture) execute(ctx, pause context.Context, run *api.Run) error {
	if err := f.record(run, api.Running); err != nil {
		return err
	}
	e := &execution{id: run.Subagent.ID, answer: make(chan string, 1), block: make(chan error, 1)}
	f.running <- e
	var waitsFor error
	select {
	case run.Subagent.Result = <-e.answer:
		return f.record(run, api.Succeeded)
	case waitsFor = <-e.block:
	case <-pause.Done():
		waitsFor = context.Cause(pause)
	case <-ctx.Done():
		waitsFor = context.Cause(ctx)
	}
	if err := f.record(run, api.Waiting); err != nil {
		return err
	}
	return waitsFor
}

func (f *fixture) record(run *api.Run, phase api.Phase) error {
	run.Phase = phase
	return f.store.Record(context.Background(), run, store.Progress{}, new(bool))
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) equal(want, got any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("(-want +got):\n%s", diff)
	}
}

func callTool(ctx context.Context, verb, args string) (string, error) {
	for _, tool := range subagent.Tools() {
		if strings.HasPrefix(tool.Name, verb+"_") {
			return tool.Call(ctx, json.RawMessage(args))
		}
	}
	return "", fmt.Errorf("no tool is called %s", verb)
}

func (f *fixture) decode(verb, args string, into any) {
	f.t.Helper()
	text, err := callTool(f.ctx, verb, args)
	f.must(err)
	f.must(json.Unmarshal([]byte(text), into))
}

func (f *fixture) call(verb, args string) (v view) {
	f.t.Helper()
	f.decode(verb, args, &v)
	return v
}

func (f *fixture) wantRefusal(verb, args, want string) {
	f.t.Helper()
	_, err := callTool(f.ctx, verb, args)
	if err == nil || !strings.Contains(err.Error(), want) {
		f.t.Errorf("%s %s: got %v, want an error with %q", verb, args, err, want)
	}
}

func id(n int) string { return fmt.Sprintf(`{"id":"subagent-%d"}`, n) }

func (f *fixture) create(count int) {
	f.t.Helper()
	for range count {
		f.call("create", `{"question":"q"}`)
	}
}

func (f *fixture) start(numbers ...int) {
	f.t.Helper()
	for _, n := range numbers {
		f.call("run", id(n))
	}
}

func receive[T any](t *testing.T, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing arrived within a minute")
	}
	return v
}

// next returns the child that gets its turn next, which must be the one with that number.
func (f *fixture) next(n int) *execution {
	f.t.Helper()
	e := receive(f.t, f.running)
	f.equal(fmt.Sprint("subagent-", n), e.id)
	return e
}

func (f *fixture) wantStatuses(want ...string) {
	f.t.Helper()
	var all struct{ Subagents []view }
	f.decode("list", `{}`, &all)
	var got []string
	for _, v := range all.Subagents {
		got = append(got, v.Status)
	}
	f.equal(want, got)
}

func TestAChildIsCreatedStartedAndAwaited(t *testing.T) {
	f := setup(t, defaults)
	created := f.call("create", `{"question":"Count the files."}`)
	f.equal(view{ID: "subagent-1", Status: "pending", Note: "start it with run_subagent"}, created)
	f.wantRefusal("await", id(1), "has not been started")

	f.start(1)
	child := f.next(1)
	f.wantStatuses("running")
	child.answer <- "seven"
	f.equal(view{ID: "subagent-1", Status: "completed", Output: "seven"}, f.call("await", id(1)))

	run, err := f.store.Read(t.Context()).Run("root-1")
	f.must(err)
	f.equal([]string{"root", "lead/subagent", "Count the files."}, []string{run.Parent, run.Agent, run.Subagent.Question})
}

func TestStartingAChildAgainChangesNothing(t *testing.T) {
	f := setup(t, defaults)
	f.create(1)
	f.start(1)
	f.next(1).answer <- "once"
	again := f.call("run", `{"id":"subagent-1","timeout_seconds":5,"wait":true}`)
	f.equal("once", again.Output)
	f.equal("it had been started already, and keeps its timeout and mode", again.Note)
	f.equal(0, len(f.running))
}

func TestBadArgumentsStoreNothing(t *testing.T) {
	f := setup(t, defaults)
	for args, want := range map[string]string{
		`{"question":" "}`:                           "question is required",
		`{"question":"q","allowed_tool":[]}`:         `unknown field "allowed_tool"`,
		`{"question":"q","allowed_tools":["shell"]}`: "can only narrow",
		`{"question":"q","agent":"other"}`:           "is not one that you may start",
		`{"question":"q","timeout_seconds":-1}`:      "timeout_seconds cannot be negative",
		`{"question":"q","overflow_mode":"drop"}`:    "must be wait_for_slot or fail_fast",
	} {
		f.wantRefusal("create", args, want)
	}
	_, err := callTool(f.ctx, "create", `{"question":"q","execution_mode":1}`)
	f.equal("execution_mode cannot be a JSON number", fmt.Sprint(err))
	f.wantRefusal("run", id(1), `you have no subagent "subagent-1"`)
	f.wantStatuses()
}

func TestNoChildIsCreatedBelowTheDepthLimit(t *testing.T) {
	limits := defaults
	limits.MaxDepth = 0
	f := setup(t, limits)
	f.wantRefusal("create", `{"question":"q"}`, "subagent_max_depth is 0")
}

func TestATimeoutIsCutToTheLimit(t *testing.T) {
	f := setup(t, defaults)
	created := f.call("create", `{"question":"q","timeout_seconds":61}`)
	f.equal("timeout_seconds is cut to 60 by the setting subagent_timeout_seconds; start it with run_subagent", created.Note)
	run, err := f.store.Read(t.Context()).Run("root-1")
	f.must(err)
	f.equal(time.Minute, run.Subagent.Timeout.Std())
}

func TestCreateWaitsForASlotUnlessThatIsInVain(t *testing.T) {
	limits := defaults
	limits.MaxChildren = 1
	f := setup(t, limits)
	f.create(1)
	f.wantRefusal("create", `{"question":"q"}`, "none has been started")
	f.start(1)
	first := f.next(1)
	f.wantRefusal("create", `{"question":"q","overflow_mode":"fail_fast"}`, "await or cancel one")

	created := make(chan error, 1)
	go func() {
		_, err := callTool(f.ctx, "create", `{"question":"q"}`)
		created <- err
	}()
	receive(t, f.idle)
	f.wantStatuses("running")
	first.answer <- "done"
	f.must(receive(t, created))
	f.wantStatuses("completed", "pending")
}

func TestChildrenTakeTurnsInTheOrderThatTheyWereStarted(t *testing.T) {
	limits := defaults
	limits.MaxParallel = 2
	f := setup(t, limits)
	f.create(4)
	f.start(4)
	fourth := f.next(4)
	f.start(3, 2, 1)
	f.next(3)
	f.wantStatuses("queued", "queued", "running", "running")
	fourth.answer <- "done"
	f.next(2)
	f.wantStatuses("queued", "running", "running", "completed")
}

func TestASequentialChildRunsAlone(t *testing.T) {
	f := setup(t, defaults)
	f.create(3)
	f.start(1)
	f.call("run", `{"id":"subagent-2","execution_mode":"sequential"}`)
	f.start(3)
	first := f.next(1)
	f.wantStatuses("running", "queued", "queued")
	first.answer <- "done"
	second := f.next(2)
	f.wantStatuses("completed", "running", "queued")
	second.answer <- "done"
	f.next(3)
}

func TestCancellingAChildFreesItsSlot(t *testing.T) {
	limits := defaults
	limits.MaxParallel = 1
	f := setup(t, limits)
	f.create(3)
	f.start(1, 2, 3)
	f.next(1)
	f.call("cancel", id(2))
	f.equal(view{ID: "subagent-1", Status: "cancelled", Error: "cancelled by lead"}, f.call("cancel", id(1)))
	f.next(3)
	f.wantStatuses("cancelled", "cancelled", "running")
	f.equal("it had ended already", f.call("cancel", id(1)).Note)
}

func TestAwaitingABlockedChildPostponesTheParent(t *testing.T) {
	f := setup(t, defaults)
	f.create(1)
	f.start(1)
	needsApproval := errors.New("it needs an approval")
	f.next(1).block <- needsApproval
	_, err := callTool(f.ctx, "await", id(1))
	postponed, ok := errors.AsType[*tools.Postponed](err)
	if !ok || !errors.Is(postponed.Cause, needsApproval) {
		t.Errorf("got %v, want the call postponed for the child's reason", err)
	}
}

func TestOutputsShareTheAggregateLimit(t *testing.T) {
	limits := defaults
	limits.MaxAggregateChars = 10
	f := setup(t, limits)
	f.create(2)
	for i, answer := range []string{"0123456789", "abc"} {
		f.start(i + 1)
		f.next(i + 1).answer <- answer
		f.call("await", id(i+1))
	}
	var all struct{ Subagents []view }
	f.decode("read", `{"ids":["subagent-1","subagent-2"]}`, &all)
	f.equal([]view{
		{ID: "subagent-1", Status: "completed", Output: "0123456\n[truncated after 7 characters]"},
		{ID: "subagent-2", Status: "completed", Output: "abc"},
	}, all.Subagents)
}

func TestUnfinishedChildrenResumeInOrderAfterARestart(t *testing.T) {
	limits := defaults
	limits.MaxParallel = 1
	f := setup(t, limits)
	f.create(4)
	f.start(1, 3, 2)
	f.next(1).answer <- "before"
	f.next(3)

	f.close(true)
	f.open()
	f.wantStatuses("completed", "queued", "queued", "pending")
	f.must(f.supervisor.Resume())
	f.next(3).answer <- "after"
	f.next(2)
	f.equal("before", f.call("await", id(1)).Output)
	f.equal("after", f.call("await", id(3)).Output)
	f.wantStatuses("completed", "running", "completed", "pending")
	f.equal("subagent-5", f.call("create", `{"question":"q"}`).ID)
}
