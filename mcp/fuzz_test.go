package mcp

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

// A shell-tools.json is served unless a fault is fatal, each fault has a line of the file,
// and no value adds or removes an argument.
func FuzzShellTools(f *testing.F) {
	f.Add([]byte(`{"tools":[{"name":"a","command":"c","args":["{{v}}","-x={{w}}"],"defaults":{"w":"1"},"patterns":{"v":"."}}]}`),
		"{{w}} b")
	f.Add([]byte("\uFEFF{\r\n\"Tools\":[null,{\"nam\":[1]}],\r\n\"tools\":null}"), "")
	f.Add([]byte("{\"tools\":[\n{\"args\":3}]}"), "")
	f.Fuzz(func(t *testing.T, data []byte, value string) {
		file, problems := parseShellFile(data)
		if fatal := slices.ContainsFunc(problems, func(p ShellProblem) bool { return p.Fatal }); fatal != (file == nil) {
			t.Fatalf("%v, with %v", file, problems)
		}
		for _, p := range problems {
			if p.Line < 1 || p.Line > 1+bytes.Count(data, []byte("\n")) || p.Message == "" {
				t.Errorf("problem %+v", p)
			}
		}
		if file == nil {
			return
		}
		quoted, _ := json.Marshal(value)
		for _, tool := range file.Tools {
			args, err := tool.commandLine(map[string]json.RawMessage{"v": quoted})
			if err != nil {
				continue
			}
			if at := slices.Index(tool.Args, "{{v}}"); len(args) != len(tool.Args) || at >= 0 && args[at] != string([]rune(value)) {
				t.Errorf("%q became %q", tool.Args, args)
			}
		}
	})
}
