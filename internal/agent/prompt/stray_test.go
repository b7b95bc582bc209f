package prompt

import (
	"fmt"
	"testing"
)

func TestStraysAreToldFromAPromptsOwnBraces(t *testing.T) {
	const meant = " is no variable; did you mean {{branch}}?]"
	for text, want := range map[string]string{
		"On {{brnach}}.":               "[{{brnach}}" + meant,
		"On {{ .Branch }}.":            "[{{ .Branch }}" + meant,
		"Run `git log {{brach}}`.":     "[{{brach}}" + meant,
		"{{if .name}}{{brach}}{{end}}": "[{{brach}}" + meant,
		"For {{team}} and {{team}}.":   "[{{team}} has no value, and is sent as typed]",
		"In {{env:HOME}}.": "[{{env:HOME}} is not filled in here, " +
			"as only addresses, headers, arguments and secrets read the environment]",
		"{{branch}} {{.name.first}}": "[]",
		`Answer {{"a": 1}} or {{}}.`: "[]",
		"Vue has {{ message }}, and Actions ${{ branches }} or ${{ env.HOME }}.": "[]",
		"Keep `{{team}}` and `{{env:HOME}}`, and run `docker ps -f {{.Name}}`.":  "[]",
		"```\nHello {{team}} on {{ branches }}\n```":                             "[]",
		"```\n{{#each names}} {{names}} {{brunch}}\n```":                         "[]",
		"```\ngit log {{brnach}}\n```":                                           "[{{brnach}}" + meant,
		"{{if .branches}}{{.branches}}{{end}}":                                   "[]",
		"{{range .branch}}{{.title}}{{end}}":                                     "[]",
	} {
		if got := fmt.Sprint(Strays(text, []string{"branch", "name"})); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
