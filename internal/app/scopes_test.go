package app

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/internal/work/intake"
)

const ownToken = "the-servers-own-token"

// apiRig serves the exposed agents helper and other, and the agent hidden.
func apiRig(t *testing.T) *rig {
	r := newRig(t)
	r.settings = "api: true\napi_addr: 127.0.0.1:0\napi_token: " + ownToken + "\n"
	for _, name := range []string{"helper", "other"} {
		r.save("w/"+name+".agent.md", "---\nname: "+name+"\nexpose: true\n---\nHelp.\n")
	}
	r.save("w/hidden.agent.md", agentFile("hidden", "Help."))
	r.start("w")
	r.awaitAgents("helper=Help.", "hidden=Help.", "other=Help.")
	return r
}

// open sends a request as if from another machine.
func (r *rig) open(token, method, path, body string) *http.Response {
	r.Helper()
	addr, _ := r.server.Addrs()
	req, err := http.NewRequestWithContext(r.Context(), method, "http://"+addr.String()+path, strings.NewReader(body))
	r.must(err)
	req.Close = true
	req.Header.Set("X-Forwarded-For", "192.0.2.1")
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	r.must(err)
	return resp
}

// expect sends a request, and returns the body of a reply that has the wanted status.
func (r *rig) expect(status int, token, method, path, body string) string {
	r.Helper()
	resp := r.open(token, method, path, body)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	r.must(err)
	if resp.StatusCode != status {
		r.Fatalf("%s %s: %d %s, want %d", method, path, resp.StatusCode, reply, status)
	}
	return string(reply)
}

func decoded[T any](r *rig, text string) (value T) {
	r.Helper()
	r.must(json.Unmarshal([]byte(text), &value))
	return value
}

func (r *rig) token(name string, scope api.Scope, only ...api.Ref) string {
	r.Helper()
	body, err := json.Marshal(api.Token{Name: name, Scope: scope, Only: only})
	r.must(err)
	return decoded[wire.NewToken](r, r.expect(201, ownToken, "POST", wire.Prefix+"/tokens", string(body))).Secret
}

func TestEveryRouteAgainstEveryScope(t *testing.T) {
	r := apiRig(t)
	tokens := map[api.Scope]string{server.Open: ""}
	for _, scope := range api.Scopes() {
		tokens[scope] = r.token(string(scope), scope)
	}
	admitted := map[api.Scope][]api.Scope{
		server.Open:      {server.Open, "read", "ask", "approve", "admin"},
		server.AnyToken:  {"read", "ask", "approve", "admin"},
		api.ScopeRead:    {"read", "approve", "admin"},
		api.ScopeAsk:     {"ask", "admin"},
		api.ScopeApprove: {"approve", "admin"},
		api.ScopeAdmin:   {"admin"},
	}
	routes := r.server.handler.Scopes()
	for _, pattern := range []string{"/mcp", "/metrics", "/intake", "/api/devtools/events", "/queues/{name...}"} {
		if routes[pattern] == "" {
			t.Errorf("the routing table lacks %s", pattern)
		}
	}
	for pattern, declared := range routes {
		methods, path := []string{"GET", "POST", "DELETE"}, regexp.MustCompile(`\{.*?\}`).ReplaceAllString(pattern, "x")
		if method, rest, one := strings.Cut(path, " "); one {
			methods, path = []string{method}, rest
		}
		for _, method := range methods {
			needed := declared
			if needed == api.ScopeRead && method != "GET" {
				needed = api.ScopeAdmin
			}
			for scope, token := range tokens {
				resp := r.open(token, method, path, "")
				if isRefusal(r, resp) == slices.Contains(admitted[needed], scope) {
					t.Errorf("%s %s needs %s, and answers %d to %s", method, path, needed, resp.StatusCode, scope)
				}
			}
		}
	}
}

// isRefusal reports whether a reply turns a request down for its token, and closes it.
func isRefusal(r *rig, resp *http.Response) bool {
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusForbidden {
		return resp.StatusCode == http.StatusUnauthorized
	}
	body, err := io.ReadAll(resp.Body)
	r.must(err)
	return strings.Contains(string(body), "needs the scope")
}

func TestARouteMustDeclareAScope(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a route without a scope was taken")
		}
	}()
	server.New(server.Options{}).Handle("/new", "", http.NotFoundHandler())
}

func TestAReadTokenGetsNoSecret(t *testing.T) {
	r := apiRig(t)
	reader := r.token("reader", api.ScopeRead)
	for _, path := range []string{"/link", "/tokens"} {
		r.expect(403, reader, "GET", wire.Prefix+path, "")
	}
	r.expect(403, reader, "POST", wire.Prefix+"/tokens", `{"name": "wider", "scope": "admin"}`)

	question := `{"to": {"kind": "Agent", "name": "helper"}, "text": "Is ` + ownToken + ` safe?"}`
	answer := decoded[wire.Answer](r, r.expect(200, ownToken, "POST", wire.Prefix+"/ask?wait=20s", question))
	for _, path := range []string{
		wire.Prefix + "/hides/" + answer.ID + "/content", wire.Prefix + "/runs/" + answer.Run + "/input",
		wire.Prefix + "/runs/" + answer.Run + "/journal", "/hides/" + answer.ID + "/cuts/1",
	} {
		if got := r.expect(200, reader, "GET", path, ""); strings.Contains(got, ownToken) || !strings.Contains(got, secret.Redacted) {
			t.Errorf("%s shows %s", path, got)
		}
	}
}

func TestAnAskTokenSeesOnlyItsOwn(t *testing.T) {
	r := apiRig(t)
	mine, yours := r.token("mine", api.ScopeAsk, api.Ref{Kind: api.KindAgent, Name: "helper"}), r.token("yours", api.ScopeAsk)
	asking := func(status int, token, name string) string {
		question := `{"to": {"kind": "Agent", "name": "` + name + `"}, "text": "Hi"}`
		return r.expect(status, token, "POST", wire.Prefix+"/ask?wait=20s", question)
	}
	asking(403, mine, "other")
	asking(403, yours, "hidden")
	asking(403, yours, "absent")
	r.expect(403, yours, "POST", "/intake?kind=note&queue=inbox", "text")
	if got := r.expect(403, yours, "POST", "/intake?kind=note&curing=any&vars=%7B%7D", "text"); !strings.Contains(got, "vars") {
		t.Errorf("vars are answered with %s", got)
	}
	self := decoded[wire.Self](r, r.expect(200, mine, "GET", wire.Prefix+"/self", ""))
	if self.Scope != api.ScopeAsk || len(self.Offered) != 1 || self.Offered[0].Name != "helper" {
		t.Errorf("the token is told %+v", self)
	}

	answer := decoded[wire.Answer](r, asking(200, mine, "helper"))
	hide, err := r.store.Read(t.Context()).Hide(answer.ID)
	r.must(err)
	if hide.Details[intake.DetailAskedBy] != "mine" {
		t.Errorf("the hide has the details %v", hide.Details)
	}
	outcome := wire.Prefix + "/outcomes/" + answer.ID
	r.expect(200, mine, "GET", outcome, "")
	r.expect(404, yours, "GET", outcome, "")
	r.expect(404, yours, "GET", "/intake/"+answer.ID, "")
	r.expect(404, yours, "POST", outcome+"/cancel", "")

	r.expect(200, ownToken, "POST", wire.Prefix+"/tokens/mine/revoke", "")
	r.expect(401, mine, "GET", outcome, "")
	r.expect(404, r.token("mine", api.ScopeAsk), "GET", outcome, "")
}

func TestRevokingATokenEndsItsStreams(t *testing.T) {
	r := apiRig(t)
	watch := r.open(r.token("reader", api.ScopeRead), "GET", wire.Prefix+"/changes", "")
	defer watch.Body.Close()
	r.expect(200, ownToken, "POST", wire.Prefix+"/tokens/reader/revoke", "")
	if sent, err := io.ReadAll(watch.Body); err != nil || !strings.Contains(string(sent), "topics") {
		t.Errorf("the stream ended with %q and %v", sent, err)
	}
}
