package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/mcp"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	site := httptest.NewServer(handler)
	t.Cleanup(site.Close)
	return site.URL
}

// mirror answers with the request's target, its header X-Note and its body.
func mirror(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprint(w, strings.TrimSpace(r.RequestURI+" "+r.Header.Get("X-Note")+r.Referer()+string(body)))
}

func values(name, text string) map[string]api.Value { return map[string]api.Value{name: {Text: text}} }

// outcome returns the result of calling the skill's first tool, or its error.
func outcome(ctx context.Context, t *testing.T, b *tools.Registry, s *api.Skill, args string) string {
	t.Helper()
	result, err := bind(t, b, api.NewSet(s), tools.Scope{Skills: list(s.Name)}).Tools[0].Call(ctx, json.RawMessage(args))
	if err != nil {
		return "error: " + err.Error()
	}
	return result
}

func request(spec api.HTTPTool) *api.Skill { return skill("web", api.Tool{Name: "fetch", HTTP: &spec}) }

func TestTemplates(t *testing.T) {
	base := serve(t, mirror)
	t.Setenv("BASE", base)
	t.Setenv("UNSET", "")
	t.Setenv("OTHER", "other")
	t.Setenv("HUB_TOKEN", "hunter2/secret")
	t.Setenv("PLAIN", "plain-looking")
	for name, c := range map[string]struct {
		spec       api.HTTPTool
		args, want string
	}{
		"in a path": {
			api.HTTPTool{URL: api.Value{Text: base + "/a/{{.x}}/b"}}, `{"x":"%2e%2e/é ?#"}`,
			"/a/%252e%252e/%C3%A9%20%3F%23/b",
		},
		"slashes in a path": {
			api.HTTPTool{URL: api.Value{Text: base + "/repos/{{.x}}/issues"}}, `{"x":"owner/repo"}`,
			"/repos/owner/repo/issues",
		},
		"a host in a path": {api.HTTPTool{URL: api.Value{Text: base + "/{{.x}}"}}, `{"x":"/b.invalid/c"}`, "//b.invalid/c"},
		"all but the scheme": {
			api.HTTPTool{URL: api.Value{Text: "http://{{.x}}"}}, `{"x":"` + strings.TrimPrefix(base, "http://") + `/a?b"}`,
			"/a?b",
		},
		"dots in a path": {
			api.HTTPTool{URL: api.Value{Text: base + "/a/{{.x}}/b"}}, `{"x":"c/../.."}`,
			`error: url: argument "x" cannot put . or .. in a path`,
		},
		"in a query": {
			api.HTTPTool{URL: api.Value{Text: "{{env:BASE}}/?a={{ .x }}"}, Query: values("b", "<{{x}}>")}, `{"x":"1&c=2 3"}`,
			"/?a=1%26c%3D2+3&b=%3C1%26c%3D2+3%3E",
		},
		"empty and numbers": {
			api.HTTPTool{URL: api.Value{Text: base + "/{{.n}}?a={{.x}}{{.y}}{{env:UNSET}}"}},
			`{"n":12345678901234567890,"x":"","y":null}`, "/12345678901234567890?a=",
		},
		"one that nothing declares": {
			api.HTTPTool{URL: api.Value{Text: base + "/?n={{number}}"}}, `{}`, `error: argument "number" is required`,
		},
		"in a body": {
			api.HTTPTool{Method: "POST", URL: api.Value{Text: base}, Body: values("a", "{{.x}}")}, `{"x":"\",\"b\":\"\n"}`,
			`/ {"a":"\",\"b\":\"\n"}`,
		},
		"never again": {
			api.HTTPTool{URL: api.Value{Text: base}, Headers: values("X-Note", "{{.x}}")}, `{"x":"{{env:BASE}}{{.x}}"}`,
			"/ {{env:BASE}}{{.x}}",
		},
		"a broken header": {
			api.HTTPTool{URL: api.Value{Text: base}, Headers: values("X-Note", "{{.x}}")}, `{"x":"a\r\nB: c"}`,
			"error: headers.X-Note: a header cannot hold a line break or a control character",
		},
		"the whole address": {api.HTTPTool{URL: api.Value{Text: "{{.x}}"}}, `{"x":"` + base + `/a?b"}`, "/a?b"},
		"no address": {
			api.HTTPTool{URL: api.Value{Text: "{{.x}}"}}, `{"x":"notes.txt"}`,
			"error: url {{.x}} does not come out as an http:// or https:// address",
		},
		"as the host": {
			api.HTTPTool{URL: api.Value{Text: "http://{{.x}}/a"}}, `{"x":"` + strings.TrimPrefix(base, "http://") + `"}`,
			"/a",
		},
		"beyond the host": {
			api.HTTPTool{URL: api.Value{Text: "http://{{.x}}.invalid/"}}, `{"x":"a.invalid/"}`,
			`error: url: argument "x" must be a host name or a port`,
		},
		"after the host": {api.HTTPTool{URL: api.Value{Text: base + "{{.x}}"}}, `{"x":"/a b/c"}`, "/a%20b/c"},
		"changing the host": {
			api.HTTPTool{URL: api.Value{Text: base + "{{.x}}"}}, `{"x":"@b.invalid"}`,
			`error: url: argument "x" must start with /, since it follows the host`,
		},
		"an unset host": {
			api.HTTPTool{URL: api.Value{Text: "{{env:UNSET}}{{.x}}"}}, `{"x":"` + base + `"}`,
			"error: url: variable UNSET is not set",
		},
		"another syntax": {
			api.HTTPTool{URL: api.Value{Text: base + "/{{.x | html}}"}}, `{}`,
			"error: url: {{.x | html}} is neither {{.argument}} nor {{env:NAME}}",
		},
		"outside requiredEnv": {
			api.HTTPTool{
				URL: api.Value{Text: base}, Query: values("a", "{{env:OTHER}}"),
				Body: map[string]api.Value{"b": {Secret: api.Secret{Env: "OTHER"}}},
			}, `{}`,
			"error: query.a: variable OTHER is not in the requiredEnv of skill/web\n" +
				"body.b: variable OTHER is not in the requiredEnv of skill/web",
		},
		"an echoed token": {
			api.HTTPTool{URL: api.Value{Text: base}, Query: values("a", "{{env:HUB_TOKEN}}")}, `{}`, "/?a=[REDACTED]",
		},
		"an echoed credential": {
			api.HTTPTool{URL: api.Value{Text: base}, Query: values("api_key", "{{env:PLAIN}}")}, `{}`,
			"/?api_key=[REDACTED]",
		},
		"an echoed secret": {
			api.HTTPTool{URL: api.Value{Text: base}, Headers: map[string]api.Value{"X-Note": {Secret: api.Secret{Env: "PLAIN"}}}},
			`{}`, "/ [REDACTED]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := request(c.spec)
			s.Spec.RequiredEnv = list("BASE", "UNSET", "HUB_TOKEN", "PLAIN")
			if diff := cmp.Diff(c.want, outcome(t.Context(), t, newBench(t, tools.Options{}), s, c.args)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRedirects(t *testing.T) {
	other := serve(t, mirror)
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprint(w, r.Header.Get("X-Note"))
	})
	for _, c := range []struct {
		to   string
		body map[string]api.Value
		want string
	}{
		{"/here", nil, "note"},
		{other + "/there", nil, "/there"},
		{other, values("a", "b"), "redirect not followed: it would send the body to " + strings.TrimPrefix(other, "http://")},
	} {
		s := request(api.HTTPTool{
			Method: "POST", URL: api.Value{Text: base}, Query: values("to", c.to), Headers: values("X-Note", "note"),
			Body: c.body,
		})
		if got := outcome(t.Context(), t, newBench(t, tools.Options{}), s, ""); !strings.HasSuffix(got, c.want) {
			t.Errorf("to %s: got %q, want %q", c.to, got, c.want)
		}
	}
}

func TestASecretGoesOnlyToAHostThatTheSkillNames(t *testing.T) {
	base := serve(t, mirror)
	host := strings.TrimPrefix(base, "http://")
	t.Setenv("HUB_TOKEN", "hunter2/secret")
	const refused = `error: the request holds a secret, so argument "to" can choose its host only from an enum`
	for name, c := range map[string]struct{ url, header, parameters, to, want string }{
		"a whole address": {"{{.to}}", "{{env:HUB_TOKEN}}", `{}`, base, refused},
		"a host":          {"http://{{to}}/a", "{{env:HUB_TOKEN}}", `{}`, host, refused},
		"in the query":    {"http://{{to}}/?k={{env:HUB_TOKEN}}", "", `{}`, host, refused},
		"outside an enum": {"http://{{to}}/a", "{{env:HUB_TOKEN}}", `{"properties":{"to":{"enum":["pi"]}}}`, host, refused},
		"from an enum": {
			"http://{{to}}/a", "{{env:HUB_TOKEN}}", `{"properties":{"to":{"enum":["` + host + `"]}}}`, host, "/a [REDACTED]",
		},
		"with no secret":   {"http://{{to}}/a", "plain", `{}`, host, "/a plain"},
		"with one missing": {base + "/{{to}}/{{n}}", "", `{"required":["to","n"]}`, "a", `error: argument "n" is required`},
	} {
		t.Run(name, func(t *testing.T) {
			s := request(api.HTTPTool{URL: api.Value{Text: c.url}, Headers: values("X-Note", c.header)})
			s.Spec.Tools[0].Parameters = json.RawMessage(c.parameters)
			got := outcome(t.Context(), t, newBench(t, tools.Options{}), s, fmt.Sprintf(`{"to":%q}`, c.to))
			if !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestRetries(t *testing.T) {
	const drop = 0
	quick := &api.Retry{MaxAttempts: 3, BaseDelay: 1}
	for name, c := range map[string]struct {
		retry    *api.Retry
		statuses []int
		want     string
		stats    tools.Stats
	}{
		"none unless asked": {nil, []int{500}, "error: HTTP 500 Internal Server Error: " + strings.Repeat("x", 256), tools.Stats{}},
		"5xx and network":   {quick, []int{drop, 503, 200}, "xxx", tools.Stats{Retries: 2}},
		"not a 4xx":         {quick, []int{404}, "error: HTTP 404 Not Found: x", tools.Stats{}},
		"up to the limit":   {quick, []int{502, 502, 502}, "error: after 3 attempts: HTTP 502", tools.Stats{Retries: 2}},
		"when Retry-After says": {
			&api.Retry{MaxAttempts: 2, BaseDelay: api.Duration(time.Hour), MaxDelay: api.Duration(time.Hour)},
			[]int{429, 200}, "xxx", tools.Stats{Retries: 1, Backoffs: 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			s := request(api.HTTPTool{Method: "POST", Body: values("a", "b"),
				URL: api.Value{Text: serve(t, func(w http.ResponseWriter, r *http.Request) {
					status := c.statuses[calls.Add(1)-1]
					if body, _ := io.ReadAll(r.Body); status == drop || len(body) == 0 {
						panic(http.ErrAbortHandler)
					} else if status == http.StatusTooManyRequests {
						w.Header().Set("Retry-After", "0")
					}
					w.WriteHeader(status)
					fmt.Fprint(w, strings.Repeat("x", 300))
				})}})
			s.Spec.Tools[0].Retry = c.retry
			reported := 0
			b := newBench(t, tools.Options{OnFailure: func(f tools.Failure) { reported += f.Attempts }})
			got := outcome(t.Context(), t, b, s, "")
			if !strings.HasPrefix(got, c.want) || b.Stats() != c.stats || int(calls.Load()) != len(c.statuses) {
				t.Errorf("got %q after %d calls, with %+v", got, calls.Load(), b.Stats())
			}
			// A refusal did get through.
			if lost := c.statuses[len(c.statuses)-1] >= 500; lost != (reported == len(c.statuses)) {
				t.Errorf("%d attempts were reported as failed", reported)
			}
		})
	}
}

func TestNetworkErrorHidesTheURL(t *testing.T) {
	base := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	got := outcome(t.Context(), t, newBench(t, tools.Options{}), request(api.HTTPTool{URL: api.Value{Text: base + "/hush"}}), "")
	if want := "error: GET " + strings.TrimPrefix(base, "http://") + ": EOF"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLargeReplyIsCut(t *testing.T) {
	s := request(api.HTTPTool{URL: api.Value{Text: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.Repeat("€", 1<<20))
	})}})
	if got := strings.TrimLeft(outcome(t.Context(), t, newBench(t, tools.Options{}), s, ""), "€"); got != "\n[reply cut at 1 MiB]" {
		t.Errorf("the reply ends in %q", got)
	}
}

func TestRateLimits(t *testing.T) {
	git := runGit(t)
	b := newBench(t, tools.Options{
		RateLimits: map[string]string{"127.0.0.1": "2/h", "git": "2/h"},
		Servers:    func(string) *mcp.Server { return git },
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, s := range []*api.Skill{
		request(api.HTTPTool{URL: api.Value{Text: serve(t, mirror)}}), skill("vcs", alias("st", "git", "status")),
	} {
		for i := range 3 {
			if got := outcome(ctx, t, b, s, ""); strings.Contains(got, "rate limit") != (i == 2) {
				t.Errorf("%s, call %d: %q", s.Name, i+1, got)
			}
		}
	}
	if got := b.Stats().RateLimitWaits; got != 2 {
		t.Errorf("%d waits, want 2", got)
	}
	for _, text := range list("", "5", "0/s", "-1/m", "5/d", "x/s") {
		if _, err := tools.NewRegistry(tools.Options{RateLimits: map[string]string{"a": text}}); err == nil {
			t.Errorf("%q passed as a rate", text)
		}
	}
}

func TestOutputFile(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	b, s := newBench(t, tools.Options{}), request(api.HTTPTool{URL: api.Value{Text: serve(t, mirror) + "/{{.x}}"}})
	s.Origin.BaseDir, s.Spec.Tools[0].OutputFile = dir, "out/last.txt"
	outcome(t.Context(), t, b, s, `{"x":"a-long-one"}`)
	outcome(t.Context(), t, b, s, `{"x":"b"}`)
	outcome(t.Context(), t, b, s, `{"x":".."}`)
	if got, err := os.ReadFile(filepath.Join(dir, "out/last.txt")); string(got) != "/b" {
		t.Errorf("the file holds %q, %v; want the last success", got, err)
	}

	if err := os.Symlink(outside, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	s.Spec.Tools[0].OutputFile = "link/last.txt"
	got := outcome(t.Context(), t, b, s, `{"x":"c"}`)
	if written, _ := os.ReadDir(outside); len(written) > 0 || !strings.Contains(got, "could not be saved") {
		t.Errorf("through a link: %q, and wrote %v", got, written)
	}
}

func TestAnOptionalArgumentMayBeAbsent(t *testing.T) {
	s := request(api.HTTPTool{URL: api.Value{Text: serve(t, mirror) + "/?n={{number}}"}})
	s.Spec.Tools[0].Parameters = json.RawMessage(`{"properties": {"number": {}}}`)
	registry, err := tools.NewRegistry(tools.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := outcome(t.Context(), t, registry, s, `{}`); got != "/?n=" {
		t.Errorf("got %q", got)
	}
}
