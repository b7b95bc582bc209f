//go:build peers

package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/work/outbox"
	"leather/store"
)

// buttons returns the text of those in the view.
func (b *browser) buttons() []string {
	return evaluate[[]string](b, `[...document.querySelectorAll('#view button')].map((button) => button.textContent)`)
}

func TestDevToolsApproveNoCallThatSlidUnderThePointer(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]"})
	o.model.Reply(errands([]string{"send/1"}))
	o.serve(withAPI...)
	for i := range 3 {
		o.ingest("job", fmt.Sprint(i))
		o.await(i+1, api.Parked)
	}
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	b.visit("#/approvals")
	cards := func() []string {
		return evaluate[[]string](b, `[...document.querySelectorAll('article')].map((card) => card.dataset.key)`)
	}
	at := b.middleOf(`(//article//button[contains(@class, "primary")])[2]`)
	b.pointAt(at)
	before := cards()
	o.run("deny", before[0])
	b.eventually("the cards to move up", func() bool { return len(cards()) == 2 })
	b.clickAt(at)
	b.sees("nothing was done")
	o.same("the cards", before[1:], cards())
	o.same("calls", 0, len(o.called()))
	b.clickAt(at)
	b.eventually("the second click to count", func() bool { return len(cards()) == 1 })
	o.same("the card that is left", before[1:2], cards())
}

func TestDevToolsApproveNoCallThatSlidUnderThePointerInTwoMoves(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]"})
	o.model.Reply(errands([]string{"send/1"}))
	o.serve(withAPI...)
	for i := range 4 {
		o.ingest("job", fmt.Sprint(i))
		o.await(i+1, api.Parked)
	}
	b := o.browse(o.run("ui"))
	b.resize(1280, 2000)
	b.sees("inbox")
	b.visit("#/approvals")
	ids := b.cardsAre(4)
	// The third card gets the height of two, as a long script would give it.
	evaluate[int](b, `{ const [first, second, third] = document.querySelectorAll('article'), sheet = new CSSStyleSheet();
		const height = third.offsetHeight + second.offsetTop - first.offsetTop;
		sheet.replaceSync('[data-key="' + third.dataset.key + '"] { min-height: ' + height + 'px; align-content: start }');
		document.adoptedStyleSheets.push(sheet) }`)
	at := b.middleOf(within(ids[2], `button[.="Approve"]`))
	b.pointAt(at)
	// The page's clock stands still, so that a slow machine does not count as a pause.
	evaluate[bool](b, `{ const now = performance.now(); performance.now = () => now; true }`)
	for i := range 2 {
		o.run("deny", ids[i])
		b.cardsAre(3 - i)
	}
	b.clickAt(at)
	b.sees("nothing was done")
	o.same("the cards", ids[2:], b.cardsAre(2))
}

func TestDevToolsDismissAFailedToolCall(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	failure := tools.Failure{Tool: "send", Agent: "clerk", Error: "no route", Attempts: 3}
	must(t, outbox.NoteToolFailure(t.Context(), o.store, failure))
	o.serve(withAPI...)
	b := o.browse(o.run("ui"))
	b.click("Dead letters")
	b.sees("no route")
	o.same("buttons", []string{"Dismiss"}, b.buttons())
	id := evaluate[string](b, `document.querySelector('article').dataset.key`)
	_, stderr, _ := o.try("", "dlq", "requeue", id)
	wantParts(t, stderr, "nothing would send it")
	b.click("Dismiss")
	b.click("Yes, dismiss")
	b.sees("No dead letters")

	for range 2 {
		must(t, outbox.NoteToolFailure(t.Context(), o.store, failure))
	}
	b.visit("#/deadletters?queue=outbound-dlq")
	o.same("buttons", []string{"Dismiss all", "Dismiss", "Dismiss"}, b.buttons())
	b.click("Dismiss all")
	b.click("Yes, dismiss all")
	b.sees("No dead letters")
}

func TestDevToolsAskBeforeCancellingAndShowIt(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.model.Reply(errands([]string{"send/1"}))
	o.duringCalls(func(string) { <-t.Context().Done() })
	o.pipe(officeResource("Curing", "staged", "queue: other, steps: [{name: first, set: {n: '1'}}, {name: ask, agent: clerk}]"),
		"apply", "-f", "-")
	o.serve(withAPI...)
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	o.ingest("job", "x")
	name := o.await(1, api.Running).Name
	b.visit("#/runs/" + name)
	b.sees("has no result yet")
	b.click("Cancel run")
	b.sees("It cannot be resumed")
	evaluate[bool](b, `document.getElementById('confirm').addEventListener('close', () => (window.answered = true)), true`)
	b.press("\r")
	b.holds(`window.answered`)
	o.same("runs after a no", 1, len(o.runs(api.Running)))
	b.click("Cancel run")
	b.click("Yes, cancel run")
	b.sees("Cancelled")
	noneAtWork := func() bool {
		shown := evaluate[string](b, `document.querySelector('#view :is(tbody, .timeline)')?.innerText ?? ''`)
		return !strings.Contains(shown, "Running") && !strings.Contains(shown, "no result yet")
	}
	b.eventually("the call to end", noneAtWork)

	o.ingest("staged", "x")
	name = o.await(2, api.Running).Parent
	b.visit("#/runs?phase=Running")
	evaluate[bool](b, `document.querySelector('tbody a').focus(); true`)
	o.run("cancel", name)
	b.sees("No runs match")
	b.visit("#/runs/" + name)
	b.eventually("the step to end", noneAtWork)
	b.sees("Cancelled")
}

func TestDevToolsClaimNoStateForARowThatHasLeftItsList(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]"})
	o.model.Reply(errands([]string{"send/1"}))
	o.serve(withAPI...)
	o.ingest("job", "x")
	o.ingest("job", "y")
	name := o.await(2, api.Parked).Name
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	b.visit("#/runs?phase=Parked")
	evaluate[bool](b, fmt.Sprintf(`document.querySelector('[data-key=%q] a').focus(); true`, name))
	o.run("cancel", name)
	b.eventually("one row to say Parked", func() bool {
		return strings.Count(evaluate[string](b, `document.querySelector('tbody').innerText`), "Parked") == 1
	})
	b.sees(name)
}

func TestDevToolsChartsAgreeWithTheirTable(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]"})
	o.model.Reply(errands([]string{"send/1"}))
	o.serve(withAPI...)
	o.ingest("job", "cancelled")
	o.run("cancel", o.await(1, api.Parked).Name)
	o.ingest("job", "left open")
	o.await(1, api.Parked)
	o.model.Reply(errands())
	o.pipe(officeResource("Curing", "staged", "queue: other, steps: [{agent: clerk}, {agent: clerk}]"), "apply", "-f", "-")
	o.ingest("staged", "x")
	o.await(3, api.Succeeded)
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	for _, address := range []string{"#/charts", "#/charts?since=today"} {
		b.visit(address)
		o.same("the charts' runs and tokens", []string{"2 runs", "330"}, evaluate[[]string](b,
			`['Throughput', 'Tokens'].map((key) => document.querySelector('figure[data-key=' + key + '] strong').textContent)`))
		o.same("the table's", []int{2, 330}, evaluate[[]int](b, `['Runs', 'Tokens'].map((key) =>
			[...document.querySelectorAll('td[data-key=' + key + ']')].reduce((sum, td) => sum + Number(td.textContent), 0))`))
	}
}

func TestDevToolsOfferOnlyWhatWouldWork(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	const never = `schedule: "0 0 29 2 *"`
	w.declare("Lifecycle rounds {agent: a, prompt: Go., "+never+"}", "Lifecycle batch {agent: a, queueInput: empty, "+never+"}",
		"Lifecycle eager {agent: a, queueInput: q}", "Lifecycle orphan {agent: none, "+never+"}",
		"Lifecycle off {agent: a, suspend: true, "+never+"}", "Worker lost {path: nowhere, output: {queue: q}}")
	w.serve(append(withAPI, "-f", "ws")...)
	w.run("suspend", "lifecycle/rounds")
	b := w.browse(w.run("ui"))
	b.sees("rounds")
	for page, want := range map[string]string{
		"resources/lifecycles/eager": "Suspend", "resources/lifecycles/orphan": "Suspend",
		"resources/lifecycles/off": "", "workers": "",
	} {
		b.visit("#/" + page)
		if got := strings.Join(b.buttons(), ", "); got != want {
			t.Errorf("%s offers %q, want %q", page, got, want)
		}
	}
	b.visit("#/resources/lifecycles/batch")
	b.click("Trigger")
	b.sees("nothing waits in empty")

	b.visit("#/resources/lifecycles/rounds")
	b.typeIn(`//button[.="Resume"]`, "\r")
	b.eventually("Trigger", func() bool { return strings.Join(b.buttons(), ", ") == "Trigger, Suspend" })
	if focus := evaluate[string](b, `document.activeElement.tagName`); focus == "BUTTON" {
		t.Error("a second Enter would press another button")
	}
}

func TestDevToolsKeepTheTokenThatWorks(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	p := o.serve(withAPI...)
	b := o.browse(p.url() + "/ui/")
	b.sees("needs its token")
	field := `//input[@id="token"]`
	b.typeIn(field, " \r")
	b.sees("refused that token")
	b.typeIn(field, strings.TrimSpace(o.run("ui"))+"\r")
	b.sees("inbox")
	b.navigate(p.url() + "/ui/devtools.html#token=stale")
	b.sees("the one that you had is kept")
	b.sees("inbox")
	b.navigate(p.url() + "/ui/")
	b.sees("inbox")
}

func TestDevToolsTraceAnArtifactPastItsExpiredRun(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.model.Reply(errands())
	o.serve(withAPI...)
	o.ingest("job", "x")
	run := o.await(1, api.Succeeded)
	_, err := o.store.Expire(t.Context(), store.Retention{Runs: store.Limit{Age: time.Minute}}, time.Now().Add(time.Hour))
	must(t, err)
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	b.visit("#/artifacts/" + run.Artifact)
	b.sees("Expired")
	o.same("the first box", "#/hides/"+run.Hides[0], evaluate[string](b, `document.querySelector('.node').hash`))
}
