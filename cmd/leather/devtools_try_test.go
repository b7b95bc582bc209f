//go:build peers

package main

import (
	"fmt"
	"strings"
	"testing"

	"leather/api"
)

// fill types into the field that has a label.
func (b *browser) fill(label, keys string) {
	b.t.Helper()
	b.typeIn(fmt.Sprintf(`(//*[@aria-label=%q])[1]`, label), keys)
}

func TestDevToolsTryAnAgentAndWatchIt(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]", prompt: "'Work for {{team}}'", agent: "parameters: {team: ''}"})
	o.model.Reply(errands([]string{"send/1"}))
	o.serve(withAPI...)
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	b.visit("#/resources/agents/clerk")
	b.clickOn(`//main//a[.="Try it"]`)
	b.click("Send")
	b.sees("type a text or choose a file first")
	b.fill("Text", "Post <b>this</b>\rtoday\t\t\t\r")
	b.sees(`needs a value for its parameter "team"`)
	o.write("notes.txt", "the parcel is heavy")
	b.upload(o.path("notes.txt"))
	b.typeIn(`//input[@name="team"]`, "sales\t\t\r")
	b.sees("Parked")
	b.click("Approve")
	b.sees("Succeeded")
	b.sees("did send/1")
	requests := o.model.Requests()
	last := requests[len(requests)-1]
	wantParts(t, last.System()+last.LastUser(), "Work for sales", "Post <b>this</b>\ntoday", "the parcel is heavy")
	o.same("the text after the answer", "Post <b>this</b>\ntoday", evaluate[string](b, `document.querySelector('textarea').value`))

	b.click("Send")
	b.sees("Parked")
	b.click("Cancel")
	b.click("Yes, cancel")
	b.sees("cancelled by")
	o.await(1, api.Cancelled)
}

func TestDevToolsTryACuringThroughItsStages(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare(`Curing first {queue: in, maxAttempts: 1, steps: [{set: {n: "input.n + 1"}}], output: {queue: next}}`,
		`Curing second {queue: next, steps: [{set: {total: "input.n * 1001"}}]}`)
	w.serve(append(withAPI, "-f", "ws")...)
	w.run("suspend", "curing/second")
	b := w.browse(w.run("ui"))
	b.click("Try it")
	b.sees("This is real work")
	b.fill("Agent or curing", "curing/f")
	w.write("item.json", `{"n": 6}`)
	b.upload(w.path("item.json"))
	b.click("Send")
	b.sees("curing/second is suspended")
	w.run("resume", "curing/second")
	b.sees("7007")

	b.visit("#/try?to=curing/first")
	b.fill("Text", `{"n": 8}`)
	b.click("Send")
	b.sees("9009")

	b.visit("#/try?to=curing/first&failing")
	b.fill("Text", `{"other": 1}`)
	b.click("Send")
	b.sees("Failed")
	if why := evaluate[string](b, `document.querySelector('[aria-label=Outcome] .notice').textContent`); !strings.Contains(why, "input.n") {
		t.Errorf("the cause is not shown: %s", why)
	}
}
