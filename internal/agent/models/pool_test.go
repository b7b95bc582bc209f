package models

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/llm"
)

func poolOf(t *testing.T, o Options, models ...*api.Model) *Pool {
	t.Helper()
	p := NewPool(o)
	t.Cleanup(p.Close)
	for _, m := range models {
		if err := p.Set(m); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func complete(t *testing.T, p *Pool) (*llm.Reply, error) {
	return p.Client("a", Caller{}).Complete(t.Context(), asking("hi"), nil)
}

func TestHealsWhenTheKeyArrivesAndRecordsNoProbe(t *testing.T) {
	server, dir, changes := modeltest.New(t), t.TempDir(), make(chan string, 10)
	m := resource("a", api.ModelSpec{Endpoint: api.Value{Text: server.URL}, APIKey: api.Secret{File: "key"}, Record: "out.jsonl"})
	m.Origin.BaseDir = dir
	p := poolOf(t, Options{OnChange: func(model string) { changes <- model }}, m)
	check(t, llm.KeyMissing, outcome(complete(t, p)))
	check(t, "a", <-changes)
	if err := os.WriteFile(filepath.Join(dir, "key"), []byte("sk-123456\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	check(t, "a", <-changes)
	check(t, "|hi", outcome(complete(t, p)))
	check(t, "Bearer sk-123456", server.Requests()[1].Header.Get("Authorization"))
	recorded, _ := os.ReadFile(filepath.Join(dir, "out.jsonl"))
	check(t, `{"content":"|hi","finish_reason":"stop"}`+"\n", string(recorded))
}

func TestOneShotTriesEachModelOnce(t *testing.T) {
	first, second := modeltest.New(t), modeltest.New(t)
	p := poolOf(t, Options{OneShot: true},
		resource("a", api.ModelSpec{Endpoint: api.Value{Text: first.URL}, Fallback: "b"}),
		resource("b", api.ModelSpec{Endpoint: api.Value{Text: second.URL}, Fallback: "a"}))
	first.SetDown(http.StatusUnauthorized)
	check(t, "|hi", outcome(complete(t, p)))
	second.SetDown(http.StatusServiceUnavailable)
	_, err := complete(t, p)
	check(t, llm.KeyRejected, outcome(nil, err))
	check(t, `model "a": status 401: Unauthorized; check the Model's API key; `+
		`fallback model "b": status 503: Service Unavailable; wait for its server, or lower the Model's concurrency`, err.Error())
	first.SetDown(0)
	check(t, "|hi", outcome(complete(t, p)))
	check(t, []int{3, 2}, []int{len(first.Requests()), len(second.Requests())})
}

func TestErrorsAreScrubbedAndKeepTheirType(t *testing.T) {
	server := modeltest.New(t)
	p := poolOf(t, Options{}, resource("a", api.ModelSpec{Endpoint: api.Value{Text: server.URL}}))
	p.opts.Secrets.Remember("hunter22")
	server.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Status: http.StatusBadRequest, Content: "hunter22: maximum context length is 99 tokens"}
	})
	_, err := complete(t, p)
	overflow, _ := errors.AsType[*llm.OverflowError](err)
	check(t, 99, overflow.Window)
	for ; err != nil; err = errors.Unwrap(err) {
		check(t, `model "a": status 400: [REDACTED]: maximum context length is 99 tokens`, err.Error())
	}
	check(t, 1, len(server.Requests()))
}

func TestFailedSetKeepsWhatWorks(t *testing.T) {
	p := poolOf(t, Options{}, resource("a", api.ModelSpec{Provider: api.ProviderEcho}))
	err := p.Set(resource("a", api.ModelSpec{Provider: api.ProviderFixture, Fixture: filepath.Join(t.TempDir(), "absent")}))
	check(t, true, errors.Is(err, os.ErrNotExist))
	check(t, true, strings.HasSuffix(outcome(complete(t, p)), "\nhi"))
}
