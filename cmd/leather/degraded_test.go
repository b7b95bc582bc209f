package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"leather/internal/dev/modeltest"
	"leather/store"
)

// answering serves nothing but a status, which a test may change.
func answering(t *testing.T, first int32) (url string, status *atomic.Int32) {
	status = new(atomic.Int32)
	status.Store(first)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(int(status.Load()))
	}))
	t.Cleanup(server.Close)
	return server.URL, status
}

func (w *workspace) recovers(ref string) {
	w.t.Helper()
	w.eventually(ref+" to recover", func() bool { return !strings.Contains(w.run("get", ref, "-o", "json"), `"Degraded"`) })
}

func TestACuringIsDegradedWhileItsWorkFailsWithoutAFailedRun(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	url, status := answering(t, http.StatusServiceUnavailable)
	w.declare(fmt.Sprintf("Curing down {queue: q1, steps: [{http: {url: %q}}]}", url),
		`Curing again {queue: q2, maxAttempts: 20, steps: [{run: ["false"]}]}`,
		`Curing keyed {queue: q3, agent: a, key: "{{input.id}}"}`)
	w.serve("-f", "ws")
	for _, curing := range []string{"down", "again", "keyed"} {
		w.ingest(curing, "no JSON")
	}
	w.shows(`^down +True .*RunWaiting: .*HTTP 503`, "get", "curings")
	w.shows(`^again +True .*RunWaiting: .*exit status 1`, "get", "curings")
	w.shows(`^keyed +True .*ItemFailed: .*key`, "get", "curings")

	status.Store(http.StatusOK)
	w.ingest("keyed", `{"id": 1}`)
	w.answersOf("down", 1)
	w.recovers("curing/down")
	w.recovers("curing/keyed")
}

func TestACuringIsDegradedUntilItsLastDeadDeliveryIsGone(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	url, _ := answering(t, http.StatusNotFound)
	w.declare(fmt.Sprintf("Curing c {agent: a, queue: q, output: [{type: http, url: %q}]}", url))
	w.serve("-f", "ws")
	w.ingest("c", "one")
	w.ingest("c", "two")
	var dead []*store.Item
	st, err := w.location().Open(t.Context())
	must(t, err)
	defer st.Close()
	w.eventually("two dead deliveries", func() bool {
		dead, err = st.Read(t.Context()).DeadLetters(0)
		return err == nil && len(dead) == 2
	})
	w.run("queue", "remove", dead[1].ID, "--yes")
	wantMatch(t, w.run("get", "curings"), `DeliveryFailing: .*404`)
	w.run("queue", "remove", dead[0].ID, "--yes")
	w.recovers("curing/c")
}

func TestAChannelIsDegradedWhileItsRunsFail(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed + ", agent: clerk")
	p.listen()
	p.model.Reply(modeltest.Refusing(http.StatusBadRequest, "not today"))
	telegram.Say(from(owner, "one"))
	p.shows(`^me +True .*RunFailed: .*not today`, "get", "channels")
	p.model.Reply(errands())
	telegram.Say(from(owner, "two"))
	p.recovers("channel/me")
}
