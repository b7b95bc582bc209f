package eval

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/agent"
)

func TestExpectations(t *testing.T) {
	out := Outcome{
		Answer: "{\"label\": \"bug\"}\n", Calls: []agent.ToolRecord{{Name: "repo__get"}},
		Usage: api.Usage{PromptTokens: 7, CompletionTokens: 3},
	}
	for expect, want := range map[string]string{
		`{"contains":["bug","label"],"notContains":["Bug"]}`: "",
		`{"contains":["bug","docs"]}`:                        `the answer does not contain "docs"`,
		`{"notContains":["bug"]}`:                            `the answer contains "bug"`,
		`{"equals":"{\"label\": \"bug\"}","regex":"g.}$"}`:   "",
		`{"equals":""}`:                                      `the answer does not equal ""`,
		`{"regex":"^bug"}`:                                   "the answer does not match `^bug`",
		`{"jsonSchema":{"required":["label"]}}`:              "",
		`{"jsonSchema":{"required":["size"]}}`:               "the answer does not satisfy jsonSchema",
		`{"toolCalled":["repo__*"],"toolNotCalled":["get"]}`: "",
		`{"toolCalled":["shell"]}`:                           "shell was not called",
		`{"toolNotCalled":["*"]}`:                            "repo__get was called",
		`{"maxTokens":10}`:                                   "",
		`{"maxTokens":9}`:                                    "the run spent 10 tokens",
	} {
		var e api.Expectation
		if err := json.Unmarshal([]byte(expect), &e); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(unmet(e, out), ";"); !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", expect, got, want)
		}
	}
	if len(unmet(api.Expectation{NotContains: []string{"x"}}, Outcome{Failure: errors.New("cut off")})) == 0 {
		t.Error("a run that failed passes")
	}
}

func TestOnlyAPlainYesOfAJudgePasses(t *testing.T) {
	for _, reply := range []string{"", "pass", "null", "{}", `{"pass":"true"}`, `{"pass":null}`, `{"pass":true} {"pass":false}`} {
		if readVerdict(reply).objection == "" {
			t.Errorf("%q passes", reply)
		}
	}
}

func TestStubsAnswerInTurnAndTheLastRepeats(t *testing.T) {
	s := &Stubs{
		used: map[int]bool{},
		all:  []api.Stub{{Tool: "a", Error: "busy"}, {Tool: "b", Result: "other"}, {Tool: "a", Result: "done"}},
	}
	if _, err := s.answer("a", nil); err == nil || err.Error() != "busy" {
		t.Errorf("the first call gives %v", err)
	}
	for range 2 {
		if got, err := s.answer("a", nil); got != "done" {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

// The values are those of Newcombe, Statistics in Medicine 17 (1998), table II.
func TestWilsonInterval(t *testing.T) {
	for counts, want := range map[[2]int][2]float64{{81, 263}: {0.2553, 0.3662}, {0, 20}: {0, 0.1611}, {1, 29}: {0.0061, 0.1718}} {
		var s Score
		for i := range counts[1] {
			s.add(api.CaseResult{Passed: i < counts[0]}, 0)
		}
		if s.Interval != want {
			t.Errorf("%v: got %v, want %v", counts, s.Interval, want)
		}
	}
}

func TestSignTest(t *testing.T) {
	for split, want := range map[[2]int]float64{{0, 0}: 1, {6, 0}: 2.0 / 64, {2, 8}: 112.0 / 1024, {1500, 1500}: 1} {
		var a, b Design
		for i := range split[0] + split[1] {
			won, lost := &CaseReport{Score: Score{Passed: 1}}, &CaseReport{}
			if i >= split[0] {
				won, lost = lost, won
			}
			a.Cases, b.Cases = append(a.Cases, won), append(b.Cases, lost)
		}
		if c := Compare(&a, &b); c.Better != split[0] || c.Worse != split[1] || math.Abs(c.P-want) > 1e-9 {
			t.Errorf("%v: got %+v, want p = %v", split, c, want)
		}
	}
}
