package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/dev/modeltest"
)

var (
	threeReplies = errands([]string{"send/1"}, []string{"look/2", "send/3"})
	threeCalls   = []string{"send/1", "look/2", "send/3"}
)

// stepsOfThreeReplies is the length of that run's journal.
const stepsOfThreeReplies = 12

func (o *office) journal() (steps []agent.Step) {
	o.t.Helper()
	for _, run := range o.runs("") {
		stored, err := o.store.Read(o.t.Context()).Steps(run.Name, 0)
		if err != nil {
			o.t.Fatal(err)
		}
		steps = make([]agent.Step, len(stored))
		for i := range stored {
			if err := json.Unmarshal(stored[i], &steps[i]); err != nil {
				o.t.Fatal(err)
			}
		}
	}
	return steps
}

func TestKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	start := func(t *testing.T, specs officeSpecs) (*office, *process) {
		o := newOffice(t, specs)
		o.model.Reply(threeReplies)
		return o, o.serve()
	}
	// The server must not die before ingest has its answer.
	ingest := func(o *office) {
		o.model.Hold()
		o.ingest("job", "x")
		o.model.Release()
	}
	for round := range 3 {
		t.Run(fmt.Sprint("in model call ", round+1), func(t *testing.T) {
			o, p := start(t, officeSpecs{})
			o.model.Reply(func(r modeltest.Request) modeltest.Response {
				if repliesIn(r) == round {
					p.kill()
				}
				return threeReplies(r)
			})
			ingest(o)
			o.checkResume(p)
			o.same("calls", threeCalls, o.called())
			o.same("steps", stepsOfThreeReplies, len(o.journal()))
		})
	}
	for _, c := range []struct {
		during, toolset string
		want            []string
	}{
		{"send/1", "", threeCalls},
		{"look/2", "", []string{"send/1", "look/2", "look/2", "send/3"}},
		{"send/3", "", threeCalls},
		{"send/3", "idempotent: [send]", []string{"send/1", "look/2", "send/3", "send/3"}},
	} {
		t.Run("in "+c.during+" "+c.toolset, func(t *testing.T) {
			o, p := start(t, officeSpecs{toolset: c.toolset})
			o.duringCalls(func(call string) {
				if call == c.during {
					p.kill()
				}
			})
			ingest(o)
			answer := o.checkResume(p)
			o.same("calls", c.want, o.called())
			o.same("the model was told of an unknown outcome", len(c.want) == len(threeCalls),
				strings.Contains(answer, "outcome is unknown"))
		})
	}
	// Steps before the first reply are stored together with it.
	for steps := 4; steps <= stepsOfThreeReplies; steps++ {
		t.Run(fmt.Sprint("on seeing step ", steps), func(t *testing.T) {
			o, p := start(t, officeSpecs{})
			ingest(o)
			for deadline := time.Now().Add(patience); len(o.journal()) < steps && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
			p.kill()
			o.checkResume(p)
		})
	}
	t.Run("after the last reply", func(t *testing.T) {
		o, p := start(t, officeSpecs{agent: `hooks: {postSuccess: "kill -9 $PPID"}`})
		ingest(o)
		o.same("answer", "Work|did send/1|did look/2|did send/3", o.checkResume(p))
		o.same("model calls", 3, len(o.model.Requests()))
	})
}

// checkResume restarts a killed server. It must do just what the journal lacks, and returns the answer.
func (o *office) checkResume(killed *process) string {
	o.t.Helper()
	killed.wait()
	count := map[string]int{}
	for _, step := range o.journal() {
		count[step.Kind]++
	}
	o.model.Reply(threeReplies)
	o.serve()
	run := o.await(1, api.Succeeded)
	o.run("replay", "run/"+run.Name) // it must not diverge, nor add to the counts
	asked := make([]int, 3)
	for _, r := range o.model.Requests() {
		asked[repliesIn(r)]++
	}
	for round, n := range asked {
		if inFlight := round == count[agent.StepReply]; n != 1 && (n != 2 || !inFlight) {
			o.t.Errorf("model call %d was made %d times; the journal had %v", round+1, n, count)
		}
	}
	for i, call := range threeCalls {
		allowed := []int{1}
		if inFlight := i == count[agent.StepResult] && i < count[agent.StepStart]; inFlight && o.repeatable(call) {
			allowed = []int{1, 2}
		} else if inFlight {
			allowed = []int{0, 1}
		}
		if n := len(slices.DeleteFunc(o.called(), func(c string) bool { return c != call })); !slices.Contains(allowed, n) {
			o.t.Errorf("%s was called %d times, want %v; the journal had %v", call, n, allowed, count)
		}
	}
	o.same("runs, attempts and tokens", []int{1, 1, 330}, []int{len(o.runs("")), run.Attempts, int(run.Usage.Total())})
	return o.answer(run)
}

func (o *office) repeatable(call string) bool {
	return strings.HasPrefix(call, "look") || len(items[api.Toolset](o.workspace, "toolsets")[0].Spec.Idempotent) > 0
}

func TestRetryResumes(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	var failures atomic.Int32
	o.model.Reply(func(r modeltest.Request) modeltest.Response {
		if repliesIn(r) == 2 && failures.Add(1) <= 2 { // a call is made twice before it fails
			return modeltest.Response{Status: http.StatusBadRequest, Content: "hiccup"}
		}
		return threeReplies(r)
	})
	o.ingest("job", "x")
	o.serve()
	run := o.await(1, api.Succeeded)
	o.same("calls", threeCalls, o.called())
	o.same("attempts, and model calls with two probes", []int{2, 7}, []int{run.Attempts, len(o.model.Requests())})
}

func TestAScheduledItemResumesAndEndsAsADeadLetter(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.write("batch.yaml",
		officeResource("Lifecycle", "batch", "agent: clerk, schedule: '0 0 29 2 *', queueInput: later, prompt: Go"))
	o.run("apply", "-f", "batch.yaml")
	o.model.Reply(func(r modeltest.Request) modeltest.Response {
		if repliesIn(r) > 0 {
			return modeltest.Response{Status: http.StatusBadRequest, Content: "never"}
		}
		return errands([]string{"send/1"})(r)
	})
	o.pipe("x", "ingest", "--kind", "note", "--queue", "later")
	o.serve()
	for tries := 1; tries <= 3; tries++ {
		o.run("trigger", "lifecycle/batch")
		o.eventually("one try for each firing", func() bool {
			runs := o.runs("")
			return len(runs) == 1 && runs[0].Attempts == tries && runs[0].Phase != api.Running
		})
	}
	o.shows("later-dlq", "dlq", "inspect")
	o.same("calls", []string{"send/1"}, o.called())
}

func TestResumedRunKeepsItsRevision(t *testing.T) {
	o := newOffice(t, officeSpecs{prompt: "Old"})
	o.model.Hold()
	o.ingest("job", "x")
	p := o.serve()
	o.awaitRequests(1)
	p.kill()
	o.declare(officeSpecs{prompt: "New"})
	o.model.Reply(errands())
	o.model.Release()
	o.ingest("job", "y")
	o.serve()
	o.await(2, api.Succeeded)
	runs := o.runs(api.Succeeded)
	o.same("answers", []string{"New", "Old"}, []string{o.answer(runs[0]), o.answer(runs[1])})
}

// The neighbours are in flight at every death that they may be present for.
func TestPoisonIsDeadLetteredAlone(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"model", "tool"} {
		t.Run("it kills in the "+place, func(t *testing.T) {
			o := newOffice(t, officeSpecs{queue: "concurrency: 3"})
			deaths, kill := 0, make(chan chan struct{}, 1)
			die := func() {
				dead := make(chan struct{})
				kill <- dead
				<-dead
			}
			o.duringCalls(func(string) { die() })
			var spared atomic.Bool
			o.model.Reply(func(r modeltest.Request) modeltest.Response {
				switch {
				case !strings.Contains(r.LastUser(), "poison"):
					poll(func() bool { return spared.Load() || t.Context().Err() != nil })
				case place == "tool":
					return errands(slices.Repeat([][]string{{"send/1"}}, 20)...)(r)
				default:
					die()
				}
				return modeltest.Response{Content: "fine"}
			})
			for _, text := range []string{"before", "poison", "after"} {
				o.ingest("job", text)
			}
			p := o.spawn("serve")
			o.eventually("the poison to be given up", func() bool {
				select {
				case dead := <-kill:
					p.kill()
					close(dead)
					deaths++
					spared.Store(deaths >= 2)
					p = o.spawn("serve")
				default:
				}
				return len(o.runs(api.Failed)) > 0
			})
			o.await(2, api.Succeeded)
			o.same("deaths", 5, deaths)
			o.shows("died 5 times", "dlq", "inspect")
			o.same("dead letters", 1, items[api.Curing](o.workspace, "curings")[0].Status.Dead)
		})
	}
}

func TestLogsFollowARunToItsEnd(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.model.Reply(threeReplies)
	proceed := make(chan struct{})
	o.duringCalls(func(string) {
		select {
		case <-proceed:
		case <-t.Context().Done():
		}
	})
	o.serve()
	logs := o.spawn("logs", "curing/job", "-f")
	o.ingest("job", "x")
	o.eventually("the first call in the logs", func() bool { return strings.Contains(logs.log(), "send") })
	close(proceed)
	o.same("exit code", 0, logs.wait())
	o.same("what was followed", o.run("logs", o.await(1, api.Succeeded).Name), logs.log())
}

func TestCancel(t *testing.T) {
	t.Parallel()
	for phase, arrange := range map[api.Phase]func(*modeltest.Server){
		api.Running: (*modeltest.Server).Hold,
		api.Waiting: func(m *modeltest.Server) { m.SetDown(http.StatusServiceUnavailable) },
		api.Parked:  func(*modeltest.Server) {},
	} {
		t.Run(string(phase), func(t *testing.T) {
			o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]"})
			o.model.Reply(threeReplies)
			arrange(o.model)
			o.ingest("job", "x")
			o.serve()
			o.awaitRequests(1)
			run := o.await(1, phase)
			o.run("cancel", run.Name, "--reason", "enough")
			o.eventually("its item to go", func() bool {
				s := items[api.Curing](o.workspace, "curings")[0].Status
				return s.Depth+s.Running+s.Parked+s.Dead == 0
			})
			o.model.Reply(errands())
			o.model.SetDown(0)
			o.model.Release()
			o.ingest("job", "y")
			o.await(1, api.Succeeded)
			o.shows("Cancelled .*enough", "logs", run.Name)
			o.same("calls", 0, len(o.called()))
			if _, stderr, code := o.try("", "cancel", run.Name); code == 0 || !strings.Contains(stderr, "already ended") {
				t.Errorf("a second cancel: exit %d, %s", code, stderr)
			}
		})
	}
}
