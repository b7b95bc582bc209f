package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// Every planted secret starts with hush, which no encoding but base64 changes. The URLs' passwords are looked for in that too.
var planted = regexp.MustCompile(`hush-[a-z-]+|` + base64.StdEncoding.EncodeToString([]byte("me:hush-u")))

// parrot is a peer that repeats each request in its reply: as a refusal under /bad, as an MCP server under /mcp, and
// else as a list.
type parrot struct {
	*httptest.Server
	mu    sync.Mutex
	heard strings.Builder
}

func newParrot(t *testing.T) *parrot {
	p := new(parrot)
	tools := mcp.NewServer(&mcp.Implementation{Name: "parrot"}, nil)
	tools.AddTool(&mcp.Tool{Name: "repeat", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			said, err := json.Marshal(r.Extra.Header)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(said)}}}, err
		})
	overHTTP := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil)
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		said := fmt.Sprintln(password, r.Header["Authorization"], r.Header["X-Key"], r.Header["X-Api-Key"], r.RequestURI, r.URL.Query())
		p.mu.Lock()
		p.heard.WriteString(said)
		p.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		quoted, _ := json.Marshal(said)
		switch {
		case strings.HasPrefix(r.URL.Path, "/mcp"):
			overHTTP.ServeHTTP(w, r)
		case strings.HasPrefix(r.URL.Path, "/bad"):
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":%s}}`, quoted)
		default:
			fmt.Fprintf(w, `[{"id":1,"said":%s}]`, quoted)
		}
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *parrot) hasHeard(text string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Contains(p.heard.String(), text)
}

// plant writes a workspace with a secret of its own in each place that takes one, and returns those that go to the parrot.
func plant(w *workspace, peer string) (sent []string) {
	// In the text below, $name is a reference to a secret with characters that peers escape, and @name one to a URL
	// that holds three.
	fill := func(text string) string {
		text = regexp.MustCompile(`[$@][a-z-]+`).ReplaceAllStringFunc(text, func(m string) string {
			variable, value := strings.ToUpper(strings.ReplaceAll(m[1:], "-", "_")), "hush-"+m[1:]+`+/"&=`
			if route, _, _ := strings.Cut(m[1:], "-"); m[0] == '@' {
				value = fmt.Sprintf("%s/%s/hush-%s-path-0123456789?key=hush-%[3]s-query",
					strings.Replace(peer, "//", "//me:hush-url-"+m[1:]+"@", 1), route, m[1:])
			}
			w.env = append(w.env, variable+"="+value)
			sent = append(sent, "hush-"+m[1:])
			return "{env: " + variable + "}"
		})
		return strings.ReplaceAll(text, "PEER", peer)
	}
	resources := []string{
		`Model refusing {endpoint: "PEER/bad", model: m, apiKey: $model}`,
		`Model other {provider: anthropic, endpoint: "PEER/bad", model: m, apiKey: {file: ../model.key}}`,
		`Model hidden {endpoint: @bad-endpoint, model: m}`, `MCPServer told {command: sh, args: [told.sh, --token, {env: ARGUMENT}]}`,
		`Agent refused {systemPrompt: S, modelRef: refusing}`, `Curing refused {agent: refused, queue: refused, maxAttempts: 1}`,
		`Agent other {systemPrompt: S, modelRef: other}`, `Curing other {agent: other, queue: other, maxAttempts: 1}`,
		`MCPServer good {url: @mcp-server, headers: {X-Key: $mcp-header}}`,
		`MCPServer bad {url: @bad-server, headers: {X-Key: $bad-mcp-header}}`,
		`MCPServer shell {command: shell-mcp, args: [shell-tools.json], env: {OWN: {env: FROM_ENV_FILE}}}`,
		`Toolset all {tools: ["good__*", "shell__*"]}`,
		`Skill web {tools: [{name: ok, http: {method: POST, url: "PEER/ok", headers: {X-Key: $tool-header}, query: {q: $tool-query}}},
  {name: bad, http: {url: "PEER/bad", headers: {X-Key: $bad-tool-header}, query: {q: $bad-tool-query}}},
  {name: hidden, http: {url: @ok-tool}}]}`,
		`Agent user {systemPrompt: Use tools., toolsets: [all], skills: [web, short]}`,
		`Lifecycle job {agent: user, schedule: once, prompt: Go., output: [{type: artifact},
  {type: http, url: @ok-output, headers: {X-Key: $output-header}},
  {type: http, url: @bad-output, headers: {X-Key: $bad-output-header}},
  {type: notify, backend: hook}, {type: notify, backend: telegram},
  {type: notify, backend: ntfy}, {type: notify, backend: short}]}`,
		`Notifier hook {type: webhook, url: @bad-notifier, headers: {X-Key: $notifier-header}}`,
		`Notifier telegram {type: telegram, apiUrl: "PEER/bad", chatId: "1", token: $telegram}`,
		`Notifier ntfy {type: ntfy, apiUrl: "PEER/bad", topic: $topic, token: $ntfy}`,
		`Worker good {url: @ok-worker, headers: {X-Key: $worker-header}, output: {queue: inbox, dedupKey: id}}`,
		`Worker bad {url: @bad-worker, headers: {X-Key: $bad-worker-header}, output: {queue: inbox}}`,
		`Curing inbox {agent: a, queue: inbox}`, `Route all {match: {source: lab}, hideKind: event, curing: inbox}`,
		`Webhook lab {source: lab, scheme: gitlab, secret: {env: HOOK}}`,
	}
	for i := range resources {
		resources[i] = fill(resources[i])
	}
	w.declare(resources...)
	w.write("model.key", "hush-model-file\r\n")
	w.write(".env", "FROM_ENV_FILE=hush-env-file\n")
	w.write("config.yaml", fill("llm_api_key: hush-setting\napi_token: hush-api-token\n"+
		"brave_api_key: hush-brave\npersist_runs: true\npersist_runs_detail: tools\n"+
		"notify:\n  backends:\n    - {name: short, type: webhook, url: \"PEER/bad/hush-short-notifier\"}\n"))
	w.write("ws/shell-tools.json",
		`{"tools":[{"name":"own","description":"d","command":"sh","args":["-c","echo own is $OWN; echo $OWN >&2"]}]}`)
	w.write("ws/loud.sh", `echo "my token is $API_TOKEN" >&2; exit 1`)
	w.write("ws/mcp-servers.yaml",
		"servers:\n  - name: loud\n    command: sh loud.sh\n    env:\n      API_TOKEN: hush-short-server\n"+
			"  - name: split\n    command: sh told.sh --token hush-short-argument\n")
	w.write("ws/told.sh", `echo "I was told $2" >&2; exit 1`)
	w.write("ws/short.tool.yaml", fill("name: short\nparameters: {properties: {q: {type: string}}}\n"+
		"http:\n  url: PEER/ok?q={{.q}}&api_key=hush-short-tool\n"))
	w.write("ws/short.worker.yaml", fill("name: short\ntype: http_poll\nurl: PEER/ok?token=hush-short-query\ninterval: 1h\n"+
		"headers:\n  Authorization: Bearer hush-short-header\noutput:\n  queue: inbox\n  dedup_key: id\n"))
	w.env = append(w.env, "HOOK=hush-webhook", "ARGUMENT=hush-argument", "LEATHER_CONFIG="+w.path("config.yaml"))
	return append(sent, "hush-model-file", "hush-short-notifier", "hush-short-query", "hush-short-header", "hush-short-tool")
}

// callEveryTool makes the model call each tool once, and then repeat its own key.
func callEveryTool(r modeltest.Request) (reply modeltest.Response) {
	if r.Last().Role == "tool" || r.System() == "S" {
		return modeltest.Response{Content: "my key is " + r.Header.Get("Authorization")}
	}
	for _, tool := range r.Tools {
		reply.ToolCalls = append(reply.ToolCalls, modeltest.ToolCall{Name: tool.Name, Arguments: "{}"})
	}
	return reply
}

func wantNoSecret(t *testing.T, where, text string) {
	t.Helper()
	seen := map[string]bool{}
	for _, at := range planted.FindAllStringIndex(text, -1) {
		if value := text[at[0]:at[1]]; !seen[value] {
			seen[value] = true
			t.Errorf("%s shows %s: %q", where, value, text[max(at[0]-60, 0):min(at[1]+20, len(text))])
		}
	}
}

// tells runs a command, whether or not it fails, and checks all that it prints.
func (w *workspace) tells(t *testing.T, command string) string {
	t.Helper()
	stdout, stderr, _ := w.try("", strings.Fields(command)...)
	wantNoSecret(t, command, stdout+stderr)
	return stdout + stderr
}

func TestSecretsShowNowhere(t *testing.T) {
	t.Parallel()
	w, peer := newWorkspace(t), newParrot(t)
	traces := newOTLPSink(w, "OTEL_EXPORTER_OTLP_HEADERS=x-key=hush-otel")
	sent := plant(w, peer.URL)
	w.model.Reply(callEveryTool)
	server := w.serve("-f", "ws", "--api", "--api-addr", "127.0.0.1:0", "--log-level", "debug")
	get := func(route string, headers ...string) string {
		text := sendHook(t, http.StatusOK, http.MethodGet, server.url()+route, "",
			append(headers, "Authorization", "Bearer hush-api-token")...)
		wantNoSecret(t, route, text)
		return text
	}
	w.shows(`^lab +True`, "get", "webhooks")
	for token, status := range map[string]int{"hush-webhook": http.StatusAccepted, "hush-wrong": http.StatusUnauthorized} {
		wantNoSecret(t, "the webhook",
			sendHook(t, status, http.MethodPost, server.url()+"/webhooks/lab", "{}", "X-Gitlab-Token", token))
	}
	w.ingest("refused", "x")
	w.ingest("other", "x")
	for _, secret := range sent {
		w.eventually(secret+" to be sent", func() bool { return peer.hasHeard(secret) })
	}
	w.answersOf("inbox", 3)
	w.shows(`^loud +False .*my token is \[REDACTED\]`, "get", "mcpservers")
	w.shows(`^told +False .*I was told \[REDACTED\]`, "get", "mcpservers")
	w.shows(`^split +False .*I was told \[REDACTED\]`, "get", "mcpservers")

	for _, command := range []string{"get all -o yaml", "get all -o wide", "events",
		"logs lifecycle/job", "logs curing/refused", "describe mcpserver/bad",
		"describe worker/short", "describe notifier/telegram", "describe lifecycle/job",
		"dlq inspect --queue refused-dlq", "diff -f ws", "validate -f ws",
		"doctor", "status", "convert -f ws -o converted", "snapshot save --output state.tar.gz"} {
		if said := w.tells(t, command); strings.Contains(said, "unknown ") {
			t.Errorf("%s: %s", command, said)
		}
	}
	var journals string
	for _, run := range items[api.Run](w, "runs") {
		journals += get("/apis/leather/v1/runs/" + run.Name + "/journal")
	}
	wantParts(t, journals, "own is [REDACTED]", "my key is Bearer [REDACTED]", "X-Key")
	for _, route := range strings.Fields(`/status /config /snapshot /queues /queues/refused-dlq /workers
		/curings /hides /artifacts /healthz /api/devtools/snapshot?recent=1000
		/apis/leather/v1/resources /apis/leather/v1/flow /apis/leather/v1/runs /apis/leather/v1/hides`) {
		get(route)
	}
	wantParts(t, get("/metrics", "Accept", "text/plain;version=0.0.4"), "# TYPE")
	server.stop()
	wantNoSecret(t, "the log", server.log())
	traces.mu.Lock()
	defer traces.mu.Unlock()
	wantParts(t, traces.wire, "X-Key:[hush-otel]")
	wantNoSecret(t, "the traces", strings.ReplaceAll(traces.wire, "X-Key:[hush-otel]", ""))
	wantNoSecretInFiles(t, w.path("state"), w.path("state.tar.gz"), w.path("converted"))
}

func wantNoSecretInFiles(t *testing.T, roots ...string) {
	t.Helper()
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			if unzipped, notZipped := gzip.NewReader(bytes.NewReader(data)); notZipped == nil {
				data, err = io.ReadAll(unzipped)
			}
			wantNoSecret(t, path, string(data))
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestRefusalsQuoteNoSecret(t *testing.T) {
	t.Parallel()
	w, peer := newWorkspace(t), newParrot(t)
	address := strings.TrimPrefix(peer.URL, "http://")
	w.write("a.agent.md", "---\nname: a\n---\nS\n")
	w.write("git.yaml", resourceYAML("Source", "s", "{git: {url: 'http://me:hush-git@"+address+"/bad'}}"))
	w.write("literal.yaml", resourceYAML("Model", "m", "{model: m, apiKey: hush-manifest}"))
	w.write("broken/tannery.yaml", "webhooks:\n  - name: a\n    secret: \"hush-unclosed\n  - *hush-alias\n")
	w.write("broken.env", "A=\"hush-unclosed\nhush-bare-line\n")
	w.write("broken.yaml", "llm_api_key: [hush-list]\napi_token: {hush-key: 1}\n")
	for command, want := range map[string]string{
		"apply -f git.yaml":            "cannot hold credentials",
		"apply -f literal.yaml":        "cannot hold a secret's value",
		"validate -f broken":           "tannery.yaml:",
		"doctor --env-file broken.env": "broken.env:1",
		"doctor --config broken.yaml":  "broken.yaml:1",
		"get all --store postgres://me:hush-store@" + address + "/db?connect_timeout=1":                 address,
		"get all --store postgres://me:hush-store@" + address + "x/db":                                  "store",
		"get all --token hush-token --server " + peer.URL + "/bad":                                      "400",
		"run a.agent.md --llm-endpoint http://me:hush-url-model@" + address + "/bad?key=hush-url-query": "400",
	} {
		wantParts(t, w.tells(t, command), want)
	}
	server := w.serve("--llm-endpoint", "http://me:hush-url-model@"+address+"/bad?key=hush-url-query")
	w.shows("^default", "get", "models")
	if !peer.hasHeard("hush-url-model") || !peer.hasHeard("hush-url-query") {
		t.Error("the endpoint's credentials were not sent")
	}
	w.tells(t, "get models -o yaml")
	server.stop()
	wantNoSecret(t, "the log", server.log())
	wantNoSecretInFiles(t, w.path("state"))
}
