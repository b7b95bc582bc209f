package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"leather/api"
)

// asGitHubForm delivers an event in GitHub's default content type.
func asGitHubForm(t *testing.T, want int, server *process, event, payload string) {
	t.Helper()
	body := "payload=" + url.QueryEscape(payload)
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte(body))
	sendHook(t, want, http.MethodPost, server.url()+"/webhooks/github", body, "Content-Type", "application/x-www-form-urlencoded",
		"X-GitHub-Event", event, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
}

func TestGitHubWithItsDefaults(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "HOOK=key")
	resources := []string{"Webhook github {secret: {env: HOOK}}", "Curing c {agent: a, queue: q}",
		`Route opened {match: {source: github, when: 'body.action == "opened"'}, curing: c}`,
		"Route large {match: {source: github, eventType: push}, curing: c, queue: unread}"}
	w.declare(resources...)
	server := w.serveHooks("ws")
	asGitHubForm(t, http.StatusAccepted, server, "issues", `{"action":"opened","title":"a & b"}`)
	wantParts(t, w.answersOf("c", 1)[0], `{"action":"opened","title":"a & b"}`)
	asGitHubForm(t, http.StatusAccepted, server, "push", `["`+strings.Repeat("words, ", 25_000_000/7)+`"]`)

	asGitHubForm(t, http.StatusNoContent, server, "ping", `{"action":"opened"}`)
	asGitHubForm(t, http.StatusNoContent, server, "issues", `{"action":"closed"}`)
	w.shows(`^github +True .* 2 +0 +2 `, "get", "webhooks")
	w.shows(`Unrouted.*event type "issues"`, "describe", "webhook/github")

	w.declare(append(resources, "Route ping {match: {source: github, eventType: ping}, curing: c}")...)
	w.shows(`^ping +True`, "get", "routes")
	asGitHubForm(t, http.StatusAccepted, server, "ping", `{"zen":"Keep it simple."}`)
	wantParts(t, strings.Join(w.answersOf("c", 2), ""), "Keep it simple.")
}

func TestASuspendedRouteHoldsItsInput(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "HOOK=key")
	w.declare("Webhook github {secret: {env: HOOK}}", "Curing left {agent: a, queue: left}",
		"Curing right {agent: a, queuePrefix: right}",
		"Route left {match: {source: github}, curing: left, order: 2}", "Route right {match: {source: github}, curing: right}")
	server := w.serve("-f", "ws", "--api", "--api-addr", "127.0.0.1:0")
	w.run("suspend", "route/right")
	wantParts(t, asGitHub(t, http.StatusAccepted, server, "1", "apple"), `"held_by":"right"`)
	wantParts(t, sendHook(t, http.StatusAccepted, http.MethodPost, server.url()+"/intake?kind=note&source=github", "pear"),
		`"held_by":"right"`)
	_, stderr, _ := w.try("plum", "ingest", "--kind", "note", "--source", "github")
	wantParts(t, stderr, "route/right is suspended")
	w.answersOf("left", 1)
	w.shows(`^right +False .* 3 `, "get", "routes")
	w.wantModelCalls(1)

	server.kill()
	w.run("resume", "route/right")
	w.serve("-f", "ws")
	wantParts(t, strings.Join(w.answersOf("right", 3), ""), "apple", "pear", "plum")
	w.shows(`^right +True .* 0 `, "get", "routes")
}

func TestHeldInputOutlivesItsRoute(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare("Curing c {agent: a, queue: q}", "Route r {match: {source: cli}, curing: c, suspend: true}")
	w.pipe("apple", "ingest", "-f", "ws", "--kind", "note")
	w.serve("-f", "ws")
	w.shows(`^r +False .* 1 `, "get", "routes")
	w.declare("Curing c {agent: a, queue: q}")
	w.shows(`q-dlq .*route/r was deleted`, "dlq", "inspect")
	w.run("dlq", "requeue", "--all")
	wantParts(t, w.answersOf("c", 1)[0], "apple")
}

func TestARouteHoldsDeliveriesUntilItsCuringExists(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "HOOK=key")
	resources := []string{"Webhook github {secret: {env: HOOK}}", "Route r {match: {source: github}, curing: c}"}
	w.declare(resources...)
	asGitHub(t, http.StatusAccepted, w.serveHooks("ws"), "1", "apple")
	w.declare(append(resources, "Curing c {agent: a, queue: q}")...)
	wantParts(t, w.answersOf("c", 1)[0], "apple")
}

// outlastTimeout returns once a group that nothing can fill has been dead-lettered, and so any older one could have been.
func (w *workspace) outlastTimeout(queue string) {
	w.t.Helper()
	w.pipe("lonely", "ingest", "--kind", "note", "--queue", queue)
	w.shows(queue+`-dlq .*only 1 of 2 items`, "dlq", "inspect")
}

func TestFanInWaitsWhileALegIsAlive(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ late, output, join, lonely string }{
		"an earlier stage": {"curing/first", "join/{{correlation_id}}", "queuePrefix: join", "join/lonely"},
		"the last stage":   {"curing/right", "join", "queue: join, collectBy: correlation_id", "join"},
		"a held route":     {"route/right", "join", "queue: join, collectBy: correlation_id", "join"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			w.env = append(w.env, "HOOK=key")
			w.declare("Webhook github {secret: {env: HOOK}}",
				"Route left {match: {source: github}, curing: left}", "Route right {match: {source: github}, curing: first}",
				"Curing left {agent: a, queue: left, output: {queue: '"+c.output+"'}}",
				"Curing first {agent: a, queuePrefix: first, output: {queue: right}}",
				"Curing right {agent: a, queue: right, output: {queue: '"+c.output+"'}}",
				"Curing join {agent: a, collectSize: 2, collectTimeoutSeconds: 1, "+c.join+"}")
			server := w.serveHooks("ws")
			w.run("suspend", c.late)
			asGitHub(t, http.StatusAccepted, server, "1", "apple")
			w.answersOf("left", 1)
			w.outlastTimeout(c.lonely)
			w.run("resume", c.late)
			wantParts(t, w.answersOf("join", 1)[0], "(from: left)", "(from: right)")
		})
	}
}

func TestFanInDoesNotWaitForWorkThatNothingConsumes(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "HOOK=key")
	w.declare("Webhook github {secret: {env: HOOK}}",
		"Curing join {agent: a, queue: join, collectSize: 2, collectTimeoutSeconds: 1}",
		"Route in {match: {source: github}, curing: join}", "Route astray {match: {source: github}, curing: join, queue: unread}")
	asGitHub(t, http.StatusAccepted, w.serveHooks("ws"), "1", "apple")
	w.shows(`join-dlq .*only 1 of 2 items`, "dlq", "inspect")
}

func TestAnEditRegroupsWhatWaits(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	curing := "Curing join {agent: a, queue: join, collectBy: curing_name, collectSize: "
	w.declare(curing + "4}")
	w.serve("-f", "ws")
	for _, text := range []string{"one", "two", "three"} {
		w.ingest("join", text)
	}
	w.eventually("the group", func() bool { return items[api.Curing](w, "curings")[0].Status.Depth == 3 })
	w.declare(curing + "2}")
	wantParts(t, w.answersOf("join", 1)[0], "one", "two")
	w.declare(curing + "1}")
	w.answersOf("join", 2)
}
