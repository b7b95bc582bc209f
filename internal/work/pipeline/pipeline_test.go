package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/expr"
	"leather/internal/work/retry"
)

func parseSteps(t *testing.T, text string) (steps []api.Step) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &steps); err != nil {
		t.Fatal(err)
	}
	return steps
}

// memory is a journal that takes so many writes, and then behaves as if its process had died.
type memory struct {
	entries []agent.Step
	writes  int
}

var errDied = errors.New("the process died")

func (m *memory) Append(_ context.Context, entries ...agent.Step) error {
	if m.writes == 0 {
		return errDied
	}
	m.writes--
	m.entries = append(m.entries, entries...)
	return nil
}

// world answers each call with its ID and input, and counts them.
type world struct {
	mu    sync.Mutex
	calls map[string]int
}

func (w *world) perform(_ context.Context, call *Call) (Data, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls[call.ID]++
	input, err := call.Input()
	if string(input.Content) == "bad" {
		return Data{}, errors.New("it broke")
	}
	return Data{Content: fmt.Appendf(nil, "%s(%s)", call.ID, input.Content)}, err
}

func newRun(steps []api.Step, input string) (Run, *world) {
	w := &world{calls: map[string]int{}}
	return Run{
		ID: "run", Steps: steps, Scope: expr.Scope{api.ScopeInput: expr.Parse([]byte(input))}, Perform: w.perform,
		Item: func() (Data, error) { return Data{Content: []byte(input)}, nil },
	}, w
}

func TestADeathAtAnyWriteRepeatsNoFinishedCall(t *testing.T) {
	steps := parseSteps(t, `[{"name":"a","run":"x"}, {"when":"false","run":"x"},
		{"name":"b","forEach":"['p','bad','skip','q']","when":"each != 'skip'","concurrency":2,"onError":"continue","run":"x"},
		{"set":{"a":"steps.a","b":"output"}}, {"name":"c","run":"x"}]`)
	const want = `c({"a":"a(in)","b":["b[0](p)",{"error":"it broke"},"b[3](q)"]})`
	for writes := range 8 {
		run, w := newRun(steps, "in")
		journal := &memory{writes: writes}
		run.Journal = journal
		if _, err := Execute(t.Context(), run); err != nil && !errors.Is(err, errDied) {
			t.Fatal(err)
		}
		run.Past, journal.writes = slices.Clone(journal.entries), -1
		outcome, err := Execute(t.Context(), run)
		if err != nil || string(outcome.Output.Content) != want {
			t.Fatalf("after %d writes: %v, %+v", writes, err, outcome.Output)
		}
		for _, entry := range run.Past {
			if entry.Kind == agent.StepDone && w.calls[entry.Name] > 1 {
				t.Errorf("after %d writes, %s was finished and ran again", writes, entry.Name)
			}
		}
		run.Past = slices.Concat(journal.entries, outcome.Unsaved)
		if replayed, err := Replay(t.Context(), run, nil); err != nil || string(replayed.Output.Content) != want {
			t.Errorf("after %d writes, the replay gives %v, %+v", writes, err, replayed.Output)
		}
	}
}

func TestAReplayTellsWhereItDiverges(t *testing.T) {
	run, _ := newRun(parseSteps(t, `[{"name":"n","set":{"twice":"input * 2"}}]`), "2")
	run.Journal = &memory{}
	outcome, err := Execute(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	run.Past, run.Scope = outcome.Unsaved, expr.Scope{api.ScopeInput: 3}
	if _, err := Replay(t.Context(), run, nil); err == nil || !strings.Contains(err.Error(), `step n gave "{\"twice\":4}"`) {
		t.Error(err)
	}
}

func TestFaultsThatNoRetryCanMend(t *testing.T) {
	for steps, want := range map[string]string{
		`[{"forEach":"input.no","run":"x"}]`:                                         "step 1: forEach: input.no has no value",
		`[{"forEach":"input.a","run":"x"}]`:                                          `input.a gives "text", which is no list`,
		`[{"forEach":"0..100000","run":"x"}]`:                                        "100001 elements, and the limit is 100000",
		`[{"forEach":"1..200","set":{"a":"repeat('x', 90000)"}}]`:                    "larger than the limit of 16 MiB",
		`[{"name":"s","set":{"b":"input.b"}}]`:                                       "step s: set: b: {{input.b}} has no value",
		`[{"when":"input.a > 1","run":"x"}]`:                                         "step 1: when: expression",
		`[{"run":["rm","{{input.dash}}"]}]`:                                          "which rm would take for an option",
		`[{"http":{"url":"http://h/a/{{input.up}}/b"}}]`:                             "would put . or .. in the path",
		`[{"http":{"url":"http://h{{input.up}}"}}]`:                                  "stands in the host",
		`[{"approve":true,"run":"x"}]`:                                               "it was not approved: there is nobody to ask",
		`[{"http":{"url":"{{input.a}}","headers":{"Authorization":"{{input.a}}"}}}]`: "the request holds a secret",
	} {
		run, w := newRun(parseSteps(t, steps), `{"a":"text","dash":"-rf","up":"../x"}`)
		_, err := Execute(t.Context(), run)
		gaveUp := retry.Decide(retry.Attempt{Err: err}).Action == retry.GiveUp
		if !gaveUp || !strings.Contains(err.Error(), want) || len(w.calls) > 0 {
			t.Errorf("%s: %v after the calls %v; want %q", steps, err, w.calls, want)
		}
	}
}

func TestAnOutageBacksOffAndUsesUpNoApproval(t *testing.T) {
	run, _ := newRun(parseSteps(t, `[{"approve":true,"run":"x"}]`), "in")
	journal := &memory{writes: -1}
	var keys []string
	run.Journal = journal
	run.Perform = func(context.Context, *Call) (Data, error) { return Data{}, &Outage{Err: errors.New("away")} }
	run.Approve = func(_ context.Context, call agent.Call) (agent.Decision, error) {
		keys = append(keys, call.Key)
		return agent.Decision{Approved: true}, nil
	}
	var pauses []float64
	for range 3 {
		outcome, err := Execute(t.Context(), run)
		journal.entries = append(journal.entries, outcome.Unsaved...)
		run.Past = journal.entries
		pauses = append(pauses, retry.Decide(retry.Attempt{Err: err, Max: 1}).Pause.Seconds())
	}
	if diff := cmp.Diff([]float64{1, 2, 4}, pauses); diff != "" || len(slices.Compact(keys)) != 1 {
		t.Errorf("asked for %q; pauses: %s", keys, diff)
	}
}

func TestFollows(t *testing.T) {
	began := parseSteps(t, `[{"name":"a","run":"x"}, {"name":"b","forEach":"input","run":"x"}, {"run":"x"}]`)
	past := []agent.Step{
		{Kind: agent.StepDone, Name: "a"}, {Kind: agent.StepDone, Name: "b[0]"}, {Kind: agent.StepFailed, Name: "b[1]"},
	}
	for current, want := range map[string]bool{
		`[{"name":"a","run":"y"}, {"name":"b","forEach":"input","run":"y"}]`:                true,
		`[{"name":"a","run":"x"}, {"name":"b","forEach":"reverse(input)","run":"x"}]`:       false,
		`[{"run":"new"}, {"name":"a","run":"x"}, {"name":"b","forEach":"input","run":"x"}]`: false,
		`[{"name":"a","run":"x"}]`: false,
	} {
		if got := Follows(began, parseSteps(t, current), past); got != want {
			t.Errorf("%s follows = %v", current, got)
		}
	}
}

func TestAStepWithNoNameIsNotTakenForAnother(t *testing.T) {
	began := parseSteps(t, `[{"run":"a"}, {"run":"b"}]`)
	past := []agent.Step{{Kind: agent.StepDone, Name: "1"}, {Kind: agent.StepFailed, Name: "2"}}
	for current, want := range map[string]bool{
		`[{"run":"a"}, {"run":"new"}, {"run":"b"}]`: true,
		`[{"run":"a2"}, {"run":"b2"}]`:              true,
		`[{"run":"new"}, {"run":"a"}, {"run":"b"}]`: false,
		`[{"run":"b"}, {"run":"a"}]`:                false,
		`[{"run":"b"}]`:                             false,
	} {
		if got := Follows(began, parseSteps(t, current), past); got != want {
			t.Errorf("%s follows = %v", current, got)
		}
	}
}

func TestScopeOfACall(t *testing.T) {
	steps := parseSteps(t, `[{"name":"a","run":"x"}, {"name":"b","forEach":"input","run":"x"}, {"name":"c","run":"x"}]`)
	run, w := newRun(steps, `["p","q"]`)
	run.Past = []agent.Step{{Kind: agent.StepDone, Name: "a", Text: "first"}, {Kind: agent.StepDone, Name: "b[1]", Text: "own"}}
	got, err := expr.Filler{Source: ScopeOf(t.Context(), run, "b[1]")}.Plain("{{steps}} {{output}} {{each}}")
	if want := `{"a":"first"} first q`; got != want || err != nil || len(w.calls) > 0 {
		t.Errorf("got %q, %v, after the calls %v; want %q", got, err, w.calls, want)
	}
}
