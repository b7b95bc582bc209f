package diff

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/serve/wire"
)

func created(t *testing.T, objects ...api.Object) *Report {
	t.Helper()
	in := Input{
		Model: &api.Model{Header: api.NewHeader(api.KindModel, api.DefaultModel), Spec: api.ModelSpec{Provider: api.ProviderEcho}},
	}
	for _, obj := range objects {
		in.Changes = append(in.Changes, wire.Change{Ref: obj.Ref(), Verb: "created", After: encode(obj)})
	}
	r, err := Assess(in)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func asIs(text string) string { return text }

func TestMarkdownKeepsUsersTextAsText(t *testing.T) {
	t.Parallel()
	const hostile = "@all <img> |\n```\n\n`@all"
	r := created(t, &api.Agent{
		Header: api.NewHeader(api.KindAgent, "`@all`"),
		Spec:   api.AgentSpec{SystemPrompt: hostile, Tuning: api.Tuning{Toolsets: []string{hostile}}},
	})
	r.replays = []replay{{agent: agentRef("a"), run: new(api.Run), input: hostile, new: outcome{answer: "</pre>" + hostile}}}
	text := r.Markdown(asIs)
	outside := regexp.MustCompile("(?s)````diff\n.*?\n````\n|```` [^\n]*? ````|`` [^\n]*? ``|<pre>[^<\n]*</pre>").ReplaceAllString(
		text, "")
	if strings.Count(text, "@all") < 6 || strings.Contains(outside, "@all") || strings.Contains(outside, "<img") {
		t.Errorf("outside code:\n%s\nof:\n%s", outside, text)
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	t.Parallel()
	var agents []api.Object
	for i := range 80 {
		spec := api.AgentSpec{
			SystemPrompt: strings.Repeat(strings.Repeat("é", 520)+"\n", 7),
			Tuning:       api.Tuning{Toolsets: []string{strings.Repeat("x", 400)}},
		}
		agents = append(agents, &api.Agent{Header: api.NewHeader(api.KindAgent, fmt.Sprint("a", i)), Spec: spec})
	}
	r := created(t, agents...)
	for range 5 {
		long := outcome{answer: strings.Repeat("<", 600), calls: []string{strings.Repeat(`"`, 600)}}
		r.replays = append(r.replays, replay{agent: agentRef("a0"), run: new(api.Run), old: long, new: long})
	}
	text := r.Markdown(asIs)
	if len(text) > 65536 || strings.Count(text, "more; run") != 3 || strings.Count(text, "```")%2 != 0 ||
		!strings.Contains(text, "</table>") {
		t.Errorf("%d bytes:\n%s", len(text), text)
	}
}

func TestCredentialsAreHidden(t *testing.T) {
	t.Parallel()
	text := created(t,
		&api.MCPServer{Header: api.NewHeader(api.KindMCPServer, "a"), Spec: api.MCPServerSpec{
			Command: "serve", Args: []api.Value{
				{Text: "--api-key=hunter2"}, {Text: "--token"}, {Text: "hunter2"}, {Text: "postgres://me:hunter2@db/x"}, {Text: "--verbose"},
			},
			Env: map[string]api.Value{
				"PASSWORD": {Text: "hunter2"}, "TOKEN": {Text: "{{env:MINE}}"}, "API_KEY": {Secret: api.Secret{Env: "KEY"}},
			},
		}},
		&api.Worker{
			Header: api.NewHeader(api.KindWorker, "b"),
			Spec:   api.WorkerSpec{URL: api.Value{Text: "https://hunter2@example.com/?page=2&access_token=hunter2"}},
		},
		&api.Notifier{
			Header: api.NewHeader(api.KindNotifier, "c"), Spec: api.NotifierSpec{URL: api.Value{Text: "https://example.com/hunter2"}},
		},
		&api.Agent{Header: api.NewHeader(api.KindAgent, "d"), Spec: api.AgentSpec{Tuning: api.Tuning{
			MaxTokens: 512, Hooks: api.Hooks{PreRun: "curl -H 'Authorization: Bearer hunter2hunter2'"},
		}}},
	).Text(0, asIs)
	if strings.Contains(text, "hunter2") {
		t.Errorf("a credential shows:\n%s", text)
	}
	for _, want := range []string{"--verbose", "{{env:MINE}}", "spec.env.API_KEY.env: KEY", "page=2", "spec.maxTokens: 512"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
