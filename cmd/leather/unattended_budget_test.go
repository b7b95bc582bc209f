package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/store"
)

// atNoon gives leather a time zone in which midnight is far off, and returns that midnight.
func (w *workspace) atNoon() time.Time {
	now, zone := time.Now().UTC(), "UTC"
	if now.Hour() < 6 || now.Hour() >= 18 {
		zone = "Etc/GMT-12"
	}
	w.env = append(w.env, "TZ="+zone)
	location, err := time.LoadLocation(zone)
	if err != nil {
		w.t.Fatal(err)
	}
	year, month, day := now.In(location).Date()
	return time.Date(year, month, day+1, 0, 0, 0, 0, location)
}

func TestDailyTokensHoldARunMidway(t *testing.T) {
	const priced = "concurrency: 1, prices: {input: 1000, output: 10000}, "
	o := newOffice(t, officeSpecs{model: priced + "budget: {tokensPerDay: 200}", alerts: "events: [BudgetExhausted]"})
	lifts := regexp.QuoteMeta(o.atNoon().Format(time.RFC3339))
	o.model.Reply(threeReplies)
	o.ingest("job", "x")
	p := o.serve()
	o.await(1, api.Waiting)
	o.awaitPage("220 tokens of its tokensPerDay of 200")
	p.stop()

	o.serve()
	for _, resource := range []string{"model/gpu", "agent/clerk", "curing/job"} {
		o.shows("BudgetExhausted.*"+lifts, "describe", resource)
	}
	o.same("model calls", 2, len(o.model.Requests()))

	o.declare(officeSpecs{model: priced + "budget: {tokensPerDay: 1000}", alerts: "events: [BudgetExhausted]"})
	run := o.await(1, api.Succeeded)
	o.same("calls", threeCalls, o.called())
	o.same("attempts and model calls", []int{1, 3}, []int{run.Attempts, len(o.model.Requests())})
	o.shows(`^clerk +1 +0 +300 +30 +330 +0\.6000 `, "top")
	o.awaitPage("Cleared: model/gpu")
	o.same("alerts", []int{1, 1}, []int{o.paged("BudgetExhausted"), o.paged("Cleared")})
}

func TestDailyRunsHoldTheRestAcrossARestart(t *testing.T) {
	o := newOffice(t, officeSpecs{agent: "budget: {runsPerDay: 2}", queue: "concurrency: 3"})
	o.atNoon()
	for _, text := range []string{"x", "y", "z"} {
		o.ingest("job", text)
	}
	p := o.serve()
	o.await(2, api.Succeeded)
	p.kill()
	o.serve()
	o.shows("BudgetExhausted.*2 runs of its runsPerDay of 2", "describe", "curing/job")
	o.same("runs", 2, len(o.runs("")))
	o.declare(officeSpecs{agent: "budget: {runsPerDay: 3}"})
	o.await(3, api.Succeeded)
}

func TestRunawayRunsAreStoppedForGood(t *testing.T) {
	t.Parallel()
	for why, budget := range map[string]string{"tokensPerRun is 200": "budget: {tokensPerRun: 200}", "without progress": ""} {
		t.Run(why, func(t *testing.T) {
			o := newOffice(t, officeSpecs{agent: budget})
			o.model.Reply(errands(slices.Repeat([][]string{{"send/1"}}, 50)...))
			o.ingest("job", "x")
			o.serve()
			o.shows(why, "dlq", "inspect")
			o.same("attempts", 1, o.await(1, api.Failed).Attempts)
			o.same("calls", []string{"send/1"}, o.called())
		})
	}
}

func TestFallbackIsChargedForWhatItServes(t *testing.T) {
	o := newOffice(t, officeSpecs{model: "fallback: spare"})
	o.atNoon()
	spare := modeltest.New(t)
	spare.Reply(threeReplies)
	o.pipe(officeResource("Model", "spare", `model: big, prices: {input: 1000}, endpoint: "`+spare.URL+`"`), "apply", "-f", "-")
	o.model.Reply(threeReplies)
	o.duringCalls(func(string) { o.model.SetDown(http.StatusBadGateway) })
	o.ingest("job", "x")
	o.serve()
	run := o.await(1, api.Succeeded)
	o.same("model, cost and attempts", []any{"spare", 0.2, 1}, []any{run.Model, run.Cost, run.Attempts})
	tokens := map[string]int64{}
	for _, m := range items[api.Model](o.workspace, "models") {
		tokens[m.Name] = m.Status.TokensToday
	}
	o.same("tokens today", map[string]int64{"default": 0, "gpu": 110, "spare": 220}, tokens)
	o.shows("OnFallback", "describe", "agent/clerk")
}

func TestEvalsAndTheirJudgesCountAgainstBudgets(t *testing.T) {
	o := newOffice(t, officeSpecs{model: "budget: {tokensPerDay: 400}"})
	o.model.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: `{"pass":true,"reason":"fine"}`, Usage: api.Usage{PromptTokens: 100, CompletionTokens: 10}}
	})
	o.write("eval.yaml",
		officeResource("Eval", "check", "agent: clerk, cases: [{name: one, input: x, expect: {judge: {rubric: Fine, modelRef: gpu}}}]"))
	tokens := func() int64 {
		tally, err := o.store.Read(t.Context()).Tally(store.TallyFilter{Agent: "clerk", Model: "gpu"})
		if err != nil {
			t.Fatal(err)
		}
		return tally.Usage.Total()
	}
	o.run("test", "-f", "office.yaml", "-f", "eval.yaml")
	o.same("tokens after the command", int64(220), tokens())

	o.run("apply", "-f", "eval.yaml")
	o.serve()
	o.shows(`gpu +False .*BudgetExhausted`, "get", "models")
	o.same("tokens after the server's judging", int64(440), tokens())
	_, stderr, _ := o.try("", "test", "-f", "office.yaml", "-f", "eval.yaml")
	o.wantSaid(stderr, "tokensPerDay of 400")
}

func TestAToolsFailureRaisesNoDeadLetterAlert(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(path.Base(r.URL.Path))
		w.WriteHeader(status)
	}))
	t.Cleanup(refusing.Close)
	o.write("skill.yaml",
		officeResource("Skill", "probe", fmt.Sprintf(`tools: [{name: probe, http: {url: "%s/{{.n}}"}}]`, refusing.URL))+
			officeResource("Agent", "prober", "modelRef: gpu, skills: [probe], systemPrompt: Probe")+
			officeResource("Curing", "probe", "agent: prober, queue: probes"))
	o.run("apply", "-f", "skill.yaml")
	o.model.Reply(errands([]string{"probe/404", "probe/502"}))
	o.serve()
	o.ingest("probe", "x")
	o.shows(`HTTP 404`, "logs", o.await(1, api.Succeeded).Name)
	listed := o.run("dlq", "inspect")
	o.same("404 and 502 listed", []bool{false, true}, []bool{
		strings.Contains(listed, "HTTP 404"), strings.Contains(listed, "HTTP 502"),
	})

	// A real dead letter shows that the alerts have been checked since.
	o.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{} })
	o.ingest("job", "x")
	o.awaitPage("inbox-dlq")
	o.same("alerts about tool calls", 0, o.paged("outbound-dlq"))
}
