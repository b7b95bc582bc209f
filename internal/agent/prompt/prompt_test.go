package prompt

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRender(t *testing.T) {
	vars := map[string]string{
		"a": "1", "my-key": "2", "data": "{{a}} {{if .a}}x{{end}}", "draft": "false", "end": "Friday",
		"user": `{"login": "kim", "id": 12345678901}`, "labels": `[{"name":"bug"},{"name":"ui"}]`,
	}
	for name, c := range map[string][2]string{
		"both spellings":               {"{{a}} {{.a}} {{ .a }} {{my-key}}", "1 1 1 2"},
		"unknown ones stay":            {"{{b}} {{ .b }} {{env:X}} {{a}}", "{{b}} {{ .b }} {{env:X}} 1"},
		"values are not expanded":      {"{{data}}", vars["data"]},
		"nor inside actions":           {"{{if .a}}{{data}} {{b}}{{end}}", vars["data"] + " {{b}}"},
		"missing and false are false":  {"{{if .b}}x{{else if .draft}}y{{else}}z{{end}}", "z"},
		"comparison is of text":        {`{{if eq .a 1}}x{{end}}{{if ne .draft "true"}}y{{end}}`, "xy"},
		"fields of JSON":               {"{{.user.login}} {{user.id}} {{user.no}}", "kim 12345678901 {{user.no}}"},
		"JSON is shown as it came":     {"{{if .a}}{{.user}}{{end}}", vars["user"]},
		"range":                        {"{{range .labels}}{{.name}}{{a}},{{end}}", "bug1,ui1,"},
		"a broken template is text":    {"{{if .a}} {{a}} {{", "{{if .a}} 1 {{"},
		"another language's is text":   {"${{ secrets.TOKEN }} {{ x | upper }}", "${{ secrets.TOKEN }} {{ x | upper }}"},
		"a keyword can name a value":   {"until {{end}}", "until Friday"},
		"braces of JSON are left over": {`{"k":{{a}}}`, `{"k":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Render(c[0], vars)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c[1], got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestShellKeepsAValueOneLiteralWord(t *testing.T) {
	const value = "a  b'; echo no; ' \"$(echo no)\" `echo no` * \\ $HOME {{v}}"
	for command, want := range map[string]string{
		`printf %s {{v}}`:                              "V",
		`printf %s "<{{.v}}>"`:                         "<V>",
		`printf %s '<{{v}}>' '{{other}}'`:              "<V>{{other}}",
		`printf %s "it's {{v}}" 'say "{{v}}"'`:         `it's Vsay "V"`,
		`printf %s \"{{v}}\'{{v}}`:                     `"V'V`,
		`printf %s "$(printf %s {{v}} '{{v}}') {{v}}"`: "VV V",
		"printf %s \"`printf %s {{v}}`\"":              "V",
		`printf %s "${{v}}" \{{v}} ${{v}} '\{{v}}'`:    `$V\V$V\V`,
		"# it's\ntrue # it's\nprintf %s {{v}}#{{v}}":   "V#V",
		"cat <<END\nit's {{v}}\nEND\nprintf %s {{v}}":  "it's V\nV",
	} {
		script, env := Shell(command, map[string]string{"v": value})
		cmd := exec.Command("sh", "-c", script)
		cmd.Env = append(cmd.Environ(), env...)
		out, err := cmd.CombinedOutput()
		want = strings.ReplaceAll(want, "V", value)
		if err != nil || string(out) != want {
			t.Errorf("%s\nas %s\n got %q, %v\nwant %q", command, script, out, err, want)
		}
	}
}
