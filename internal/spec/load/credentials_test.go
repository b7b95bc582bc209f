package load_test

import (
	"encoding/json"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/spec/load"
)

const literalRefused = "a manifest cannot hold a secret's value; write {{env:NAME}} in its place, " +
	"or the whole value as {env: NAME}, {file: PATH} or {pass: ENTRY}"

func TestAManifestCannotHoldACredentialInAnAddress(t *testing.T) {
	for _, c := range []struct{ kind, key, spec string }{
		{"Model", "endpoint", `{model: m, endpoint: "URL"}`},
		{"Notifier", "apiUrl", `{type: ntfy, topic: {env: TOPIC}, apiUrl: "URL"}`},
		{"Skill", "url", `{tools: [{name: t, http: {url: "URL"}}]}`},
		{"Worker", "url", `{url: "URL", output: {queue: q}}`},
		{"Lifecycle", "url", `{agent: a, schedule: once, output: [{type: http, url: "URL"}]}`},
		{"MCPServer", "args", `{command: sh, args: ["--from=URL"]}`},
	} {
		for address, refused := range map[string]bool{
			"https://me:hush@example.com/v1":                          true,
			"https://example.com/v1?api_key=hush":                     true,
			"https://hush@example.com/v1":                             true,
			"https://me:hush@{{env:HOST}}/v1":                         true,
			"{{env:BASE}}/v1?page=2&token=hush":                       true,
			"https://hooks.slack.com/services/T1/B1/hush":             true,
			"https://example.com/?q=x&appid=0a1b2c3d4e5f6a7b8c9d0e1f": true,
			"https://example.com/?code=0a1b2c3d4e5f6a7b8c9d/0e1f==":   true,
			"https://example.com/?appid=440&code=EUR":                 false,
			"https://example.com:8443/@me?page=2":                     false,
			"https://example.com/?sort_key=a&max_tokens=5":            false,
			"https://example.com/?page_token=a&token=":                false,
			"https://example.com/?token={{env:KEY}}":                  false,
			"https://me:{{env:KEY}}@example.com/":                     false,
		} {
			r, dir := read(t, files{"a.yaml": manifest(c.kind, "a", strings.Replace(c.spec, "URL", address, 1))})
			var want []string
			if refused {
				want = []string{`a.yaml:4: field "` + c.key + `": ` + literalRefused}
			}
			same(t, want, lines(dir, r.Errors()))
		}
	}
}

func TestAManifestCannotHoldACredentialInAnArgumentOrAHeader(t *testing.T) {
	for spec, refused := range map[string]bool{
		`{command: s, args: [--token, hush]}`:                               true,
		`{command: s, args: [--api-key=hush]}`:                              true,
		`{command: s, args: [-e, GITHUB_TOKEN=hush]}`:                       true,
		`{command: s, args: [-c, "s --password hush"]}`:                     true,
		`{command: s, args: [--header, "Authorization: Bearer hush"]}`:      true,
		`{command: s, args: ["postgres://me:hush@db/x"]}`:                   true,
		`{command: s, args: [--config, '{"apiKey":"hush"}']}`:               true,
		`{command: s, args: [--key, 0a1b2c3d-4e5f-6a7b-8c9d-0e1f2a3b4c5d]}`: true,
		`{command: s, args: [-e, GITHUB_PAT=0a1b2c3d4e5f6a7b8c9d0e1f]}`:     true,
		`{command: s, args: [ghp_0a1b2c3d4e5f6a7b8c9d0e1f]}`:                true,
		`{command: s, args: ["Server=h;Password=hush"]}`:                    true,
		`{command: s, args: [--dsn, "u:hush@tcp(h)/db"]}`:                   true,
		`{command: s, env: {DB: "Server=h;Pwd=hush"}}`:                      true,
		`{command: s, args: ['{"apiKey":"{{env:K}}","mode":"fast"}']}`:      false,
		`{command: s, args: ["Server=h;Password={{env:K}}"]}`:               false,
		`{command: s, args: [--key, certs/production-server-2026]}`:         false,
		`{command: s, env: {API_TOKEN: hush}}`:                              true,
		`{url: "http://h", headers: {Authorization: Bearer hush}}`:          true,
		`{command: s, args: [--token, {env: T}, "--api-key={{env:K}}"]}`:    false,
		`{command: s, args: [-e, GITHUB_TOKEN, image, --max-tokens, "5"]}`:  false,
		`{command: s, args: [--token-file, t.txt, --key, k.pem]}`:           false,
		`{command: s, args: [--no-token, dir, --secret, --verbose]}`:        false,
		`{command: s, args: [--header, "Authorization: Bearer ${TOKEN}"]}`:  false,
		`{command: s, env: {TOKENIZERS_PARALLELISM: "false"}}`:              false,
	} {
		r, dir := read(t, files{"a.yaml": manifest("MCPServer", "a", spec)})
		if got := lines(dir, r.Errors()); refused != (len(got) == 1 && strings.HasSuffix(got[0], literalRefused)) || len(got) > 1 {
			t.Errorf("%s: got %q, want refused = %v", spec, got, refused)
		}
	}
}

func TestAShortFileKeepsItsCredentialsToItself(t *testing.T) {
	r, dir := read(t, files{
		"mcp-servers.yaml": "servers:\n- name: a\n  command: s --token hush-a -v\n- name: b\n  command: " +
			"s\n  args: [-v, --api-key=hush-b]\n",
		"t.tool.yaml": "name: t\nhttp:\n  url: https://h/{{.id}}?api_key=hush-t\n",
	})
	same(t, []string(nil), lines(dir, r.Problems))
	stored, err := json.Marshal(r.Objects)
	must(t, err)
	if strings.Contains(string(stored), "hush") {
		t.Errorf("a credential is stored: %s", stored)
	}
	secrets := &secret.Resolver{At: load.Literal}
	for name, want := range map[string][]string{"a": {"--token", "hush-a", "-v"}, "b": {"-v", "--api-key=hush-b"}} {
		server := api.Lookup[*api.MCPServer](api.NewSet(r.Objects...), api.KindMCPServer, name)
		got, err := secrets.Arguments(t.Context(), server.Spec.Args, dir)
		must(t, err)
		same(t, want, got)
	}
}
