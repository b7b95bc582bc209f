package load_test

import (
	"strings"
	"testing"
)

func TestACredentialInAnAddressThatIsStoredAsWrittenGetsAWarning(t *testing.T) {
	for _, c := range []struct{ kind, key, spec string }{
		{"Model", "endpoint", `{model: m, endpoint: "URL"}`},
		{"Notifier", "apiUrl", `{type: ntfy, topic: {env: TOPIC}, apiUrl: "URL"}`},
		{"Skill", "url", `{tools: [{name: t, http: {url: "URL"}}]}`},
		{"MCPServer", "args", `{command: sh, args: ["--from=URL"]}`},
	} {
		for address, warns := range map[string]bool{
			"https://me:hush@example.com/v1":                        true,
			"https://example.com/v1?api_key=hush":                   true,
			"https://me:hush@example.com/{{.path}}":                 true,
			"https://hush@example.com/v1":                           true,
			"https://me:hush@{{env:HOST}}/v1":                       true,
			"{{env:BASE}}/v1?page=2&token=hush":                     true,
			"https://example.com:8443/@me?page=2":                   false,
			"https://example.com/?sort_key=age&max_tokens=5&token=": false,
			"https://example.com/?token={{env:KEY}}":                false,
			"https://me:{{env:KEY}}@example.com/":                   false,
		} {
			r, dir := read(t, files{"a.yaml": manifest(c.kind, "a", strings.Replace(c.spec, "URL", address, 1))})
			var want []string
			if warns {
				want = []string{`warning: a.yaml:4: field "` + c.key + `": seems to hold a credential, and is stored and shown as written; ` +
					"give it in a field that takes {env: NAME}, {file: PATH} or {pass: ENTRY}"}
			}
			same(t, want, lines(dir, r.Problems))
		}
	}
}
