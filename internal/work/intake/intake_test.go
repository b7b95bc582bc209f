package intake_test

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/serve/server"
	"leather/internal/work/intake"
	"leather/store"
)

// fixture is a bearer webhook named in, on a real store.
type fixture struct {
	*intake.Webhooks
	t    *testing.T
	set  api.Set
	hook *api.Webhook
}

func setup(t *testing.T, routes ...api.RouteSpec) *fixture {
	t.Setenv("HOOK_KEY", "open-sesame")
	st, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = st.Close() })
	f := &fixture{t: t, set: api.NewSet(), hook: &api.Webhook{Header: api.NewHeader(api.KindWebhook, "in"),
		Spec: api.WebhookSpec{Scheme: "bearer", Secret: api.Secret{Env: "HOOK_KEY"}, MaxBodyBytes: 32}}}
	f.add(f.hook)
	for i, spec := range routes {
		spec.Match.Source = "in"
		f.add(&api.Route{Header: api.NewHeader(api.KindRoute, fmt.Sprint("r", i)), Spec: spec})
	}
	f.Webhooks = &intake.Webhooks{
		Store: st, Catalog: f.set, Secrets: new(secret.Resolver), Log: slog.New(slog.DiscardHandler), Counted: func(api.Ref) {},
	}
	return f
}

func (f *fixture) add(obj api.Object) { f.set[obj.Ref()] = obj }

func (f *fixture) route(name string) *api.Route {
	return api.Lookup[*api.Route](f.set, api.KindRoute, name)
}

func (f *fixture) limit(queue string, depth int) {
	f.add(&api.Queue{Header: api.NewHeader(api.KindQueue, queue), Spec: api.QueueSpec{MaxDepth: depth}})
}

func delivery(id, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/webhooks/in", strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer open-sesame")
	r.Header.Set("X-Event-Type", "push")
	r.Header.Set("Idempotency-Key", id)
	return r
}

func (f *fixture) send(r *http.Request, want int) *httptest.ResponseRecorder {
	f.t.Helper()
	reply := httptest.NewRecorder()
	f.Handler(r.URL.Path).ServeHTTP(reply, r)
	if reply.Code != want {
		f.t.Errorf("status %d, want %d: %s", reply.Code, want, reply.Body)
	}
	return reply
}

// wantStored checks the number of hides, and the depth of each queue.
func (f *fixture) wantStored(hides int, depths map[string]int) {
	f.t.Helper()
	r := f.Store.Read(f.t.Context())
	stored, hideErr := r.Hides(store.HideFilter{})
	queues, queueErr := r.Queues()
	if err := errors.Join(hideErr, queueErr); err != nil {
		f.t.Fatal(err)
	}
	got := map[string]int{}
	for _, q := range queues {
		got[q.Queue] = q.Waiting
	}
	if diff := cmp.Diff(depths, got); diff != "" || len(stored) != hides {
		f.t.Errorf("%d hides, want %d; queues (-want +got):\n%s", len(stored), hides, diff)
	}
}

func TestRefusalsStoreNothing(t *testing.T) {
	long := strings.Repeat("x", 33)
	for name, c := range map[string]struct {
		status int
		spoil  func(*fixture, *http.Request)
	}{
		"another method": {405, func(_ *fixture, r *http.Request) { r.Method = http.MethodGet }},
		"a long body":    {413, func(_ *fixture, r *http.Request) { *r = *delivery("id", long) }},
		"a long stream": {413, func(_ *fixture, r *http.Request) {
			r.Body, r.ContentLength = io.NopCloser(strings.NewReader(long)), -1
		}},
		"a wrong token":     {401, func(_ *fixture, r *http.Request) { r.Header.Set("Authorization", "Bearer guess") }},
		"no matching route": {204, func(_ *fixture, r *http.Request) { r.Header.Set("X-Event-Type", "star") }},
		"a missing secret":  {503, func(f *fixture, _ *http.Request) { f.hook.Spec.Secret.Env = "HOOK_UNSET" }},
		"a suspended hook":  {503, func(f *fixture, _ *http.Request) { f.hook.Spec.Suspend = true }},
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t, api.RouteSpec{Match: api.Match{EventType: "push"}, Curing: "c", Queue: "q"})
			r := delivery("id", "{}")
			c.spoil(f, r)
			if after := f.send(r, c.status).Header().Get("Retry-After"); (after == "30") != (c.status == 503) {
				t.Errorf("Retry-After is %q", after)
			}
			f.wantStored(0, map[string]int{})
		})
	}
}

func TestOneFullQueueRefusesTheWholeDeliveryAndForgetsItsID(t *testing.T) {
	f := setup(t, api.RouteSpec{Queue: "free"}, api.RouteSpec{Queue: "tight/x"})
	f.limit("tight", 1)
	f.send(delivery("1", "{}"), 202)
	if after := f.send(delivery("2", "{}"), 503).Header().Get("Retry-After"); after != "30" {
		t.Errorf("Retry-After is %q", after)
	}
	f.send(delivery("1", "{}"), 202) // A redelivery needs no room.
	request := intake.Request{Kind: "note", Queue: "tight/y"}
	if _, err := intake.Submit(t.Context(), f.Store, f.set, request); !errors.Is(err, intake.ErrFull) {
		t.Errorf("Submit: %v, want ErrFull", err)
	}
	f.wantStored(1, map[string]int{"free": 1, "tight/x": 1})
	f.limit("tight", 2)
	f.send(delivery("2", "{}"), 202)
	f.wantStored(2, map[string]int{"free": 2, "tight/x": 2})
}

func TestFanOutSharesOneHide(t *testing.T) {
	f := setup(t, api.RouteSpec{Queue: "all"},
		api.RouteSpec{QueuePattern: "each/{{hide_id}}", Match: api.Match{When: "body.n > 1"}},
		api.RouteSpec{Queue: "never", Match: api.Match{When: "body.n > 5"}},
		api.RouteSpec{Queue: "faulty", Match: api.Match{When: `body.n contains "x"`}})
	var receipt intake.Receipt
	if err := json.Unmarshal(f.send(delivery("1", `{"n":2}`), 202).Body.Bytes(), &receipt); err != nil {
		t.Fatal(err)
	}
	f.wantStored(1, map[string]int{"all": 1, "each/" + receipt.HideID: 1})
	events, err := f.Store.Read(t.Context()).Events(api.Ref{Kind: api.KindRoute, Name: "r3"}, store.Page{})
	if err != nil || len(events) != 1 || events[0].Reason != "ConditionFailed" {
		t.Errorf("the faulty route's events: %+v, %v", events, err)
	}
}

func TestARouteHoldsNoMoreThanItsQueueMay(t *testing.T) {
	f := setup(t, api.RouteSpec{Queue: "tight"}, api.RouteSpec{Queue: "open"})
	f.limit("tight", 1)
	f.route("r0").Spec.Suspend = true
	if said := f.send(delivery("1", "{}"), 202).Body.String(); !strings.Contains(said, `"held_by":"r0"`) {
		t.Errorf("the receipt is %s", said)
	}
	if said := f.send(delivery("2", "{}"), 503).Body.String(); !strings.Contains(said, "route/r0 is full") {
		t.Errorf("the refusal is %s", said)
	}
	f.wantStored(1, map[string]int{"open": 1})
}

func TestTheLimitIsOnThePayloadOfAForm(t *testing.T) {
	f := setup(t, api.RouteSpec{Queue: "q"})
	form := func(payload string) *http.Request {
		r := delivery("", "payload="+url.QueryEscape(payload))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		return r
	}
	f.send(form(`"`+strings.Repeat("{", 30)+`"`), 202)
	f.send(form(`"`+strings.Repeat("x", 31)+`"`), 413)
	f.send(form(strings.Repeat("{", 30)), 413) // It is no JSON, so it stays a form.
	f.wantStored(1, map[string]int{"q": 1})
}

func TestSlacksChallengeIsAnsweredOnlyWhenSigned(t *testing.T) {
	f := setup(t, api.RouteSpec{Queue: "q"})
	f.hook.Spec.Scheme, f.hook.Spec.MaxBodyBytes = "slack", 100
	challenge := func(key string) *http.Request {
		body, now := `{"type":"url_verification","challenge":"a\"b"}`, fmt.Sprint(time.Now().Unix())
		mac := hmac.New(sha256.New, []byte(key))
		fmt.Fprintf(mac, "v0:%s:%s", now, body)
		r := delivery("", body)
		r.Header.Set("X-Slack-Request-Timestamp", now)
		r.Header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
		return r
	}
	f.send(challenge("guess"), 401)
	if said := f.send(challenge("open-sesame"), 200).Body.String(); said != `{"challenge":"a\"b"}`+"\n" {
		t.Errorf("the answer is %s", said)
	}
	f.wantStored(0, map[string]int{})
}

func TestSimultaneousRedeliveriesAreStoredOnce(t *testing.T) {
	f := setup(t, api.RouteSpec{Queue: "q"})
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() { f.send(delivery("same", "{}"), 202) })
		senders.Go(func() { f.send(delivery("", "{}"), 202) }) // Without an id, each is new.
	}
	senders.Wait()
	f.wantStored(9, map[string]int{"q": 9})
}

func TestSlowClientTimesOut(t *testing.T) {
	f := setup(t, api.RouteSpec{Queue: "q"})
	s := httptest.NewUnstartedServer(nil)
	s.Config = server.NewHTTP(f.Handler("/webhooks/in"), f.Log)
	if s.Config.ReadTimeout == 0 || s.Config.ReadHeaderTimeout == 0 {
		t.Fatal("the server would wait for ever")
	}
	s.Config.ReadTimeout = 100 * time.Millisecond
	s.Start()
	defer s.Close()
	conn, err := net.Dial("tcp", s.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "POST /webhooks/in HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer open-sesame\r\nContent-Length: 10\r\n\r\nhalf")
	if line, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(line, " 408 ") {
		t.Errorf("got %q, %v; want status 408", line, err)
	}
	f.wantStored(0, map[string]int{})
}
