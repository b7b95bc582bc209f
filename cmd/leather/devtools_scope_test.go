//go:build peers

package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/internal/serve/wire"
)

// forbids reports whether the server turns a token away from a route. The body is empty, so nothing is done either way.
func (p *process) forbids(t *testing.T, token, route string) bool {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, p.url()+wire.Prefix+"/"+path, http.NoBody)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	must(t, response.Body.Close())
	return response.StatusCode == http.StatusForbidden
}

func TestDevToolsOfferAScopeWhatTheServerAllowsIt(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]", queue: "maxAttempts: 1", prompt: "First"})
	o.pipe(officeResource("Curing", "count", `queue: other, steps: [{set: {n: "1"}}], remember: {n: output.n}`)+
		officeResource("Lifecycle", "rounds", `agent: clerk, prompt: Go., schedule: "0 0 29 2 *"`), "apply", "-f", "-")
	server := o.serve(withAPI...)
	o.ingest("count", "x")
	done := o.await(1, api.Succeeded).Name
	o.model.Reply(modeltest.Refusing(http.StatusBadRequest, "no"))
	o.ingest("job", "dies")
	o.await(1, api.Failed)
	o.declare(officeSpecs{toolset: "requireApproval: [send]", prompt: "Second", agent: "expose: true"})
	o.model.Reply(errands([]string{"send/1"}))
	o.ingest("job", "parks")
	parked := o.await(1, api.Parked).Name

	offers := []struct{ view, button, route string }{
		{"try?to=agent/clerk", "Send", "POST ask"},
		{"approvals", "Approve", "POST approve"},
		{"approvals", "Deny", "POST deny"},
		{"deadletters", "Requeue", "POST requeue"},
		{"deadletters", "Dismiss", "POST items/remove"},
		{"resources/queues/inbox", "Move", "POST items/move"},
		{"resources/agents/clerk", "Roll back", "POST rollout/undo"},
		{"resources/curings/count", "Forget", "POST reset"},
		{"resources/lifecycles/rounds", "Trigger", "POST trigger"},
		{"resources/lifecycles/rounds", "Suspend", "POST suspend"},
		{"runs/" + parked, "Cancel run", "POST cancel"},
		{"runs/" + done, "Good", "POST runs/" + done + "/rate"},
	}
	b := o.browse(server.url() + "/ui/")
	b.sees("needs its token")
	for _, scope := range api.Scopes() {
		token := strings.TrimSpace(o.run("token", "create", "t"+string(scope), "--scope", string(scope)))
		evaluate[string](b, `location.hash = 'token=`+token+`'`)
		b.sees("scope " + string(scope))
		before := b.console()
		sections := evaluate[[]string](b, `[...document.querySelectorAll('#sections a:not([hidden])')].map((a) => a.hash)`)
		reads := !server.forbids(t, token, "GET runs")
		o.same(string(scope)+" has Runs", reads, slices.Contains(sections, "#/runs"))
		o.same(string(scope)+" has Try it", !server.forbids(t, token, "POST ask"), slices.Contains(sections, "#/try"))
		for _, section := range sections {
			b.visit(section + "?all")
		}
		for i, offer := range offers {
			if i == 0 || offer.view != offers[i-1].view {
				b.visit("#/" + offer.view)
			}
			opens := reads || strings.HasPrefix(offer.view, "try")
			allowed := opens && !server.forbids(t, token, offer.route)
			o.same(string(scope)+" has "+offer.button, allowed, slices.Contains(b.buttons(), offer.button))
		}
		o.same("what the server has refused "+string(scope), before, b.console())
	}
}

func TestDevToolsLetATokenThatCanOnlyAskSeeItsAnswer(t *testing.T) {
	a := newRated(t, "agent: sorter, expose: true")
	server := a.serve(append(withAPI, "-f", "ws")...)
	others := a.answer("not for the guest")
	token := strings.TrimSpace(a.run("token", "create", "guest", "--scope", "ask"))
	b := a.browse(server.url() + "/ui/#token=" + token)
	b.sees("scope ask")
	before := b.console()
	a.model.Hold()
	b.fill("Text", "crash\t\t\r")
	b.sees("Running")
	a.model.Release()
	b.sees("not a bug")
	b.click("Bad")
	b.sees("Rated bad")
	a.says(0, `sorter +\w+ +0 +1\n`, "top")
	wantEqual(t, evaluate[[]string](b, `[...document.querySelectorAll(':is(nav, main) a[href]:not([hidden])')].map((a) => a.hash)`),
		[]string{"#/try"})
	wantEqual(t, b.console(), before)
	b.visit("#/try?work=" + others.Hides[0])
	b.sees("is not this token's to see")
}
