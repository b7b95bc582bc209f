//go:build peers

package main

import (
	"net/http"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

var withAPI = []string{"--api", "--api-addr", "127.0.0.1:0"}

func TestDevToolsShowAnEditLive(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("site/curing.yaml", officeResource("Curing", "triage", "agent: sorter, queue: inbox"))
	w.serve("-f", "site")
	origin, token := w.link(w.spawn("ui"))
	b := w.browse(origin + "/ui/devtools.html#token=" + token)
	b.sees("triage")
	b.sees("AgentNotFound")
	if address := evaluate[string](b, `location.href`); strings.Contains(address, token) {
		t.Errorf("the address to share holds the token: %s", address)
	}
	w.write("site/sorter.yaml", officeResource("Agent", "sorter", "systemPrompt: Sort by size."))
	w.eventually("the curing to heal", func() bool { return !strings.Contains(b.text(), "AgentNotFound") })
	b.visit("#/resources/agents/sorter")
	b.sees("Sort by size.")
	w.write("site/sorter.yaml", officeResource("Agent", "sorter", "systemPrompt: Sort by colour."))
	b.sees("Sort by colour.")
}

func TestDevToolsRequeueADeadLetter(t *testing.T) {
	o := newOffice(t, officeSpecs{queue: "maxAttempts: 1"})
	o.model.Reply(modeltest.Refusing(http.StatusBadRequest, "the model is sulking"))
	o.serve(withAPI...)
	b := o.browse(o.run("ui"))
	b.click("Dead letters")
	b.sees("No dead letters")
	for range 3 {
		o.ingest("job", "x")
	}
	b.sees("3 dead letters")
	b.sees("the model is sulking")
	o.model.Reply(errands())
	b.click("Requeue")
	o.await(1, api.Succeeded)
	b.sees("2 dead letters")
	b.click("Requeue all")
	b.click("Yes, requeue all")
	o.await(3, api.Succeeded)
	b.sees("No dead letters")
}

func TestDevToolsApproveACall(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]"})
	o.model.Reply(errands([]string{"send/1"}))
	o.serve(withAPI...)
	b := o.browse(o.run("ui"))
	b.click("Approvals")
	o.ingest("job", "x")
	b.sees("wants to call")
	o.same("calls before the decision", 0, len(o.called()))
	b.click("Approve")
	o.await(1, api.Succeeded)
	o.same("calls", []string{"send/1"}, o.called())
	b.sees("Nothing waits for you")
}

func TestDevToolsDenyByKeyboardAndCancel(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]"})
	o.model.Reply(errands([]string{"send/1"}))
	o.serve(withAPI...)
	o.ingest("job", "x")
	o.await(1, api.Parked)
	b := o.browse(o.run("ui"))
	b.click("Approvals")
	b.typeIn(`//input[@aria-label="Reason"]`, "not to")
	o.ingest("job", "y")
	b.eventually("the second card", func() bool { return strings.Count(b.text(), "wants to call") == 2 })
	b.press("day\t\t\r")
	if answer := o.answer(o.await(1, api.Succeeded)); !strings.Contains(answer, "not today") {
		t.Errorf("the reason, typed across a live update, did not reach the model: %s", answer)
	}
	b.visit("#/runs/" + o.await(1, api.Parked).Name)
	b.click("Cancel run")
	b.click("Yes, cancel run")
	o.await(1, api.Cancelled)
	o.same("calls", 0, len(o.called()))
}

func TestDevToolsSuspendAndTrigger(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.model.Reply(errands())
	o.pipe(officeResource("Lifecycle", "rounds", `agent: clerk, schedule: "0 0 29 2 *", prompt: Go.`), "apply", "-f", "-")
	o.serve(withAPI...)
	b := o.browse(o.run("ui"))
	b.sees("rounds")
	for _, page := range []string{"agents/clerk", "lifecycles/rounds"} {
		b.visit("#/resources/" + page)
		b.click("Suspend")
		b.sees("Resume")
		if strings.Contains(evaluate[string](b, `document.querySelector('.actions').innerText`), "Trigger") {
			t.Errorf("%s offers a trigger that would be refused", page)
		}
		b.click("Resume")
		b.sees(" resumed")
	}
	b.click("Trigger")
	o.await(1, api.Succeeded)
}

func TestDevToolsKeepASharedLinkWhileAskingForTheToken(t *testing.T) {
	o := newOffice(t, officeSpecs{prompt: "Keep the books"})
	p := o.serve(withAPI...)
	b := o.browse(p.url() + "/ui/#/resources/agents/clerk")
	b.sees("needs its token")
	b.press("\x1b\x1b")
	b.sees("needs its token")
	field := `//input[@id="token"]`
	b.typeIn(field, "wrong\r")
	b.sees("refused that token")
	b.typeIn(field, strings.TrimSpace(o.run("ui"))+"\r")
	b.sees("Keep the books")
}

func TestDevToolsNestASubagent(t *testing.T) {
	o := newOffice(t, officeSpecs{agent: `tools: ["*_subagent*"]`})
	calls := []modeltest.ToolCall{
		{Name: "create_subagent", Arguments: `{"name":"scout","question":"Look around."}`},
		{Name: "run_subagent", Arguments: `{"id":"subagent-1","wait":true}`},
	}
	o.model.Reply(func(r modeltest.Request) modeltest.Response {
		if round := repliesIn(r); round < len(calls) && strings.HasPrefix(r.System(), "Work") {
			return modeltest.Response{ToolCalls: calls[round : round+1]}
		}
		return modeltest.Response{Content: "All is quiet."}
	})
	o.serve(withAPI...)
	o.ingest("job", "the night's report")
	child := o.await(2, api.Succeeded)
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	b.visit("#/runs/" + child.Parent + "?step=3")
	b.sees("Show all")
	b.sees("the night's report")
	o.same("the prompt's line", "the night's report", evaluate[string](b, `document.querySelector('.is-prompt .gist').textContent`))
	b.click("Show all")
	b.sees("Subagent scout")
	b.visit("#/runs/" + child.Name)
	o.same("the child's agent", "#/resources/agents/clerk", evaluate[string](b, `document.querySelector('[data-key=Agent] a').hash`))
}

func TestDevToolsShowEveryViewAndKeepMarkupText(t *testing.T) {
	const markup = `<img id=planted src=x onerror=document.title=1><b id=planted>bold</b>`
	o := newOffice(t, officeSpecs{prompt: "'" + markup + "'"})
	o.model.Reply(errands([]string{"look/1"}))
	o.serve(withAPI...)
	o.ingest("job", markup)
	run := o.await(1, api.Succeeded)
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	views := evaluate[[]string](b, `[...document.querySelectorAll('nav a')].map((a) => a.hash).reverse()`)
	for _, ref := range strings.Fields(o.run("get", "all", "-o", "name")) {
		views = append(views, "#/resources/"+strings.Replace(ref, "/", "s/", 1))
	}
	withMarkup := []string{
		"#/runs/" + run.Name, "#/resources/agents/clerk", "#/hides/" + run.Hides[0], "#/artifacts/" + run.Artifact,
	}
	for i, view := range append(withMarkup, views...) {
		b.visit(view)
		if i < len(withMarkup) {
			b.sees(markup)
		}
		title := evaluate[string](b, `document.querySelector('#view h1').textContent`)
		if evaluate[bool](b, `!!document.getElementById('planted')`) || strings.HasPrefix(title, "Not ") || title == "Refused" {
			t.Errorf("%s shows:\n%s", view, b.text())
		}
	}
	o.same("the console", "", b.console())

	// The policy is a second guard, and what it refuses would have been heard.
	o.same("markup from a script", "TypeError",
		evaluate[string](b, `try { document.body.innerHTML = '<b>'; '' } catch (e) { e.name }`))
	o.eventually("the refusal on the console", func() bool { return strings.Contains(strings.ToLower(b.console()), "trusted") })
}

func TestDevToolsCatchUpAfterARestart(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	p := w.serve(withAPI...)
	b := w.browse(w.run("ui"))
	b.click("Resources")
	b.sees("Live")
	p.kill()
	b.sees("connection to the server is lost")
	w.pipe(officeResource("Agent", "meanwhile", "systemPrompt: Hi."), "apply", "-f", "-")
	w.serve("--api", "--api-addr", strings.TrimPrefix(p.url(), "http://"))
	b.sees("meanwhile")
	w.pipe(officeResource("Agent", "afterwards", "systemPrompt: Hi."), "apply", "-f", "-")
	b.sees("afterwards")
}

func TestDevToolsPlayARecording(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	const early = `{"agent_name":"early","time":{"start_ts":1700000000},"status":"success"}`
	const late = `{"agent_name":"tardy","time":{"start_ts":1700007200},"status":"success"}`
	w.write("runs/all.jsonl", early+"\n"+late+"\n")
	w.write("saved.json", `{"history":[`+late+","+early+"]}")
	replay := func(args ...string) *process {
		p := w.spawn(append([]string{"replay", "--api-addr", "127.0.0.1:0"}, args...)...)
		w.eventually("the replay", func() bool { return strings.Contains(p.log(), "msg=serving") })
		return p
	}
	p := replay("--live", "runs")
	b := w.browse(p.url() + "/ui/")
	b.sees("early")
	b.click("Pause")
	b.sees("Resume")
	evaluate[bool](b,
		`{ const s = document.querySelector('[aria-label=Speed]'); s.value = 3600; s.dispatchEvent(new Event('input')) }`)
	w.eventually("the speed", func() bool {
		return strings.Contains(p.curl("GET /status"), `"replay_speed":3600,"replay_paused":true`)
	})
	if strings.Contains(b.text(), "tardy") {
		t.Error("a paused replay went on")
	}
	b.click("Resume")
	b.sees("tardy")

	b.navigate(replay("saved.json").url() + "/ui/")
	b.sees("2 runs so far")
	b.click("Resume")
	b.sees("1 run so far")
	b.click("Pause")
	b.sees("Resume")
}
