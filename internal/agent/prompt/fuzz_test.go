package prompt

import (
	"errors"
	"strings"
	"testing"
)

func TestLimits(t *testing.T) {
	vars := map[string]string{"big": strings.Repeat("x", 33<<20)}
	for text, want := range map[string]error{
		"{{range 2000000000}}{{end}}": errSteps,
		`{{define "a"}}{{with 1}}{{range 99999}}{{range 99999}}{{end}}{{end}}{{end}}{{end}}{{template "a"}}`: errSteps,
		`{{$x := "x"}}{{range 28}}{{$x = print $x $x}}{{end}}`:                                               errSize,
		`{{len (printf "%s%s" .big .big)}}`:                                                                  errSize,
		"{{big}}{{big}}":                                                                                     errSize,
		"{{range 2}}{{big}}{{end}}":                                                                          errSize,
		strings.Repeat("{{if 1}}", 10_001):                                                                   errActions,
	} {
		if got, err := Render(text, vars); !errors.Is(err, want) || got != text {
			t.Errorf("%.40s: %d bytes and %v, want the text and %v", text, len(got), err, want)
		}
	}
}

// A value is data: it arrives whole, whatever it and the text around it hold.
func FuzzRender(f *testing.F) {
	f.Add("{{if .v}}yes{{else}}no{{end}}", "{{v}}")
	f.Add("{{range .list}}{{name}} {{end}}{{ .list.0 }}", `{{end}}{{"`)
	f.Add("{{unknown}} {{", "false")
	f.Fuzz(func(t *testing.T, text, value string) {
		vars := map[string]string{"v": "<" + value, "list": `[{"name":"a"},{"name":"b"}]`}
		got, err := Render("{{v}}|"+text, vars)
		if err == nil && !strings.HasPrefix(got, "<"+value+"|") {
			t.Errorf("got %q", got)
		}
		if !strings.Contains(text, "{{") && got != "<"+value+"|"+text {
			t.Errorf("plain text became %q", got)
		}
	})
}

// No value has any effect on the script: it travels in the environment.
func FuzzShell(f *testing.F) {
	f.Add(`echo {{v}} "{{v}}" '{{v}}' \{{v}} $({{v}})`, `'; rm x #`)
	f.Add("cat <<END\n{{v}}\nEND\n# {{v}}", "`x`")
	f.Fuzz(func(t *testing.T, command, value string) {
		script, env := Shell(command, map[string]string{"v": "<" + value})
		if other, _ := Shell(command, map[string]string{"v": "x"}); script != other {
			t.Errorf("the script is %q for one value and %q for another", script, other)
		}
		for _, pair := range env {
			if name, got, _ := strings.Cut(pair, "="); got != "<"+strings.ReplaceAll(value, "\x00", "") ||
				!strings.Contains(script, "${"+name+"}") {
				t.Errorf("%q goes with %q", pair, script)
			}
		}
	})
}
