package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"leather/mcp"
)

const shellTools = `{"output_cap_bytes": 40, "tools": [
 {"name": "args", "description": "d", "command": "printf", "args": ["[%s]", "{{a}}", "x{{b}}", "{{.Go}}"],
  "required": ["a", "b"], "defaults": {"b": "B"}},
 {"name": "number", "description": "d", "command": "echo", "args": ["{{n}}", "{{env.GREETING}}"], "patterns": {"n": "^\\d+$"}},
 {"name": "sh", "description": "d", "command": "sh", "args": ["-c", "{{script}}"]},
 {"name": "quick", "description": "d", "command": "sh", "args": ["-c", "{{script}}"], "timeout_seconds": 0.5},
 {"name": "terse", "description": "d", "command": "sh", "args": ["-c", "{{script}}"], "output_cap_bytes": 5},
 {"name": "absent", "description": "d", "command": "no-such-program"},
 {"name": "extra", "description": "d", "command": "no-such-program", "optional": true}
]}`

func startShell(t *testing.T) (s *mcp.Server, dir string) {
	t.Helper()
	return startShellAs(t, "shell-mcp")
}

func startShellAs(t *testing.T, program string) (s *mcp.Server, dir string) {
	t.Helper()
	dir = t.TempDir()
	config := self(program, write(t, filepath.Join(dir, "tools.json"), shellTools))
	config.Dir, config.Env = dir, append(config.Env, "GREETING=hello")
	return connect(t, config), dir
}

func script(text string) string { return fmt.Sprintf(`{"script":%q}`, text) }

func TestShellCalls(t *testing.T) {
	t.Parallel()
	s, _ := startShell(t)
	for name, c := range map[string]struct{ tool, args, want string }{
		"a value stays one argument":      {"args", `{"a":"p q; $(r)"}`, "[p q; $(r)][xB][{{.Go}}]"},
		"a value is substituted once":     {"args", `{"a":"{{b}}","b":"{{env.HOME}}"}`, "[{{b}}][x{{env.HOME}}][{{.Go}}]"},
		"null leaves the default":         {"args", `{"a":true,"b":null}`, "[true][xB][{{.Go}}]"},
		"required is enforced":            {"args", `{}`, `error: missing required argument "a"`},
		"numbers keep their digits":       {"number", `{"n":12345678901234567890,"env.GREETING":"x"}`, "12345678901234567890 hello\n"},
		"patterns are enforced":           {"number", `{"n":"1x"}`, `error: argument "n" does not match the pattern ^\d+$`},
		"an absent argument is empty":     {"number", `{}`, `error: argument "n" does not match the pattern ^\d+$`},
		"failure gives status and stderr": {"sh", script("echo out; echo oops >&2; exit 2"), "error: exit 2: oops"},
		"failure falls back on stdout":    {"sh", script("echo out; exit 1"), "error: exit 1: out"},
		"there is no stdin":               {"sh", script("cat"), ""},
		"output is cut at a line": {
			"sh", script("seq 100000 300000"), "100000\n100001\n100002\n100003\n100004\n[output capped]\n",
		},
		"output is cut at a character": {"terse", script("printf ééé"), "éé\n[output capped]\n"},
		"output at the cap is whole":   {"terse", script("printf 12345"), "12345"},
		"a missing program fails":      {"absent", "", `error: executable "no-such-program" not found`},
		"an optional one does not":     {"extra", "", "no-such-program is not installed"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := s.Call(t.Context(), c.tool, json.RawMessage(c.args))
			if diff := cmp.Diff(mcp.Result{Text: c.want, IsError: strings.HasPrefix(c.want, "error:")}, got); diff != "" || err != nil {
				t.Error(diff, err)
			}
		})
	}
}

func TestShellCommandsEnd(t *testing.T) {
	t.Parallel()
	const family = "sleep 60 >/dev/null 2>&1 & echo $! >new; mv new pid"
	pidIn := func(t *testing.T, dir string) string {
		eventually(t, "the command runs", func() bool { return exists(filepath.Join(dir, "pid")) })
		pid, _ := os.ReadFile(filepath.Join(dir, "pid"))
		return string(pid)
	}
	t.Run("at their timeout", func(t *testing.T) {
		t.Parallel()
		s, dir := startShellAs(t, "shell-mcp-timed-from-pid")
		got, err := s.Call(t.Context(), "quick", json.RawMessage(script(family+"; wait")))
		if diff := cmp.Diff(mcp.Result{Text: "error: timed out after 500ms", IsError: true}, got); diff != "" || err != nil {
			t.Error(diff, err)
		}
		wantGone(t, pidIn(t, dir))
	})
	for name, end := range map[string]func(*mcp.Server, context.CancelFunc){
		"when the caller gives up": func(_ *mcp.Server, cancel context.CancelFunc) { cancel() },
		"when shell-mcp is killed": func(s *mcp.Server, _ context.CancelFunc) { _ = syscall.Kill(s.State().PID, syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, dir := startShell(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() { _, _ = s.Call(ctx, "sh", json.RawMessage(script(family+"; wait"))) }()
			pid := pidIn(t, dir)
			call(t, s, "extra", "") // Served meanwhile.
			end(s, cancel)
			wantGone(t, pid)
		})
	}
	t.Run("with shell-mcp, if left in the background", func(t *testing.T) {
		t.Parallel()
		s, dir := startShell(t)
		call(t, s, "sh", script("(until [ -e go ]; do sleep 0.01; done; "+family+") >/dev/null 2>&1 &"))
		call(t, s, "sh", script("touch go"))
		pid := pidIn(t, dir)
		s.Close(t.Context())
		wantGone(t, pid)
	})
}

func runShell(stdin string, args ...string) (code int, stdout, stderr string) {
	var out, errOut bytes.Buffer
	code = mcp.ShellMain(args, strings.NewReader(stdin), &out, &errOut)
	return code, out.String(), errOut.String()
}

func TestShellAnswersAScript(t *testing.T) {
	t.Parallel()
	const clean = `{"tools":[` + "\n" + `{"name":"hi","description":"Greet.","command":"echo","args":["<é>"]}]}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	in := "\uFEFF" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05"}}` + "\r\n" + `
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":"two","method":"tools/list"}
oops
{"id":3,"method":"resources/list"}
{"id":4,"method":"tools/call","params":{"name":"ho"}}
{"id":5,"method":"tools/call","params":{"name":"` + strings.Repeat("x", 16<<20) + `"}}
{"jsonrpc":"2.0","id":6,"method":"tools/call","params":{"name":"hi"}}`
	want := `{"jsonrpc":"2.0","id":1,"result":{"capabilities":{"tools":{}},"protocolVersion":"2024-11-05",` +
		`"serverInfo":{"name":"shell-mcp","version":"dev"}}}
{"jsonrpc":"2.0","id":"two","result":{"tools":[{"description":"Greet.",` +
		`"inputSchema":{"type":"object","properties":{},"required":[]},"name":"hi"}]}}
{"jsonrpc":"2.0","id":null,"error":{"code":-32700,` +
		`"message":"not a JSON-RPC request: invalid character 'o' looking for beginning of value"}}
{"jsonrpc":"2.0","id":3,"error":{"code":-32601,"message":"method not found: resources/list"}}
{"jsonrpc":"2.0","id":4,"error":{"code":-32602,"message":"unknown tool: ho"}}
{"jsonrpc":"2.0","id":5,"error":{"code":-32600,"message":"the request is larger than 16 MiB"}}
{"jsonrpc":"2.0","id":6,"result":{"content":[{"type":"text","text":"<é>\n"}]}}
`
	for name, text := range map[string]string{
		"clean": clean, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": utf16,
	} {
		code, stdout, stderr := runShell(in, write(t, filepath.Join(t.TempDir(), "tools.json"), text))
		if diff := cmp.Diff(want, stdout); diff != "" || code != 0 || stderr != "" {
			t.Errorf("%s: exit %d, stderr %q\n%s", name, code, stderr, diff)
		}
	}
}

func TestShellCommandLine(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("SHELL_MCP_CONFIG", "")
	check := func(wantCode int, want string, args ...string) {
		t.Helper()
		if code, stdout, stderr := runShell("", args...); code != wantCode || !strings.Contains(stdout+stderr, want) {
			t.Errorf("%q: exit %d with %q, want %d with %q", args, code, stdout+stderr, wantCode, want)
		}
	}
	for _, flag := range []string{"--version", "-v", "version"} {
		check(0, "shell-mcp dev\n", flag)
	}
	check(0, "Usage", "--help")
	check(0, "Usage", "tools.json", "-h")
	check(2, "Usage", "--verbose")
	check(1, filepath.Join(dir, ".leather/shell-tools.json"))
	t.Setenv("SHELL_MCP_CONFIG",
		write(t, filepath.Join(dir, "bad.json"), `{"tools":[{"name":"a","command":"b",`+"\n"+`"patterns":{"x":"("}}]}`))
	check(1, `bad.json:2: tool "a": pattern for "x"`)
	check(0, `odd.json:1: unknown key "tool"`, write(t, filepath.Join(dir, "odd.json"), `{"tool":[]}`))
}

func TestCheckShellTools(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		text string
		want []mcp.ShellProblem
	}{
		"a good file":  {shellTools, nil},
		"an empty one": {"", []mcp.ShellProblem{{Line: 1, Message: "not valid JSON: unexpected end of JSON input", Fatal: true}}},
		"a huge one": {
			strings.Repeat(" ", 4<<20+1),
			[]mcp.ShellProblem{{Line: 1, Message: "the file is larger than the limit of 4 MiB", Fatal: true}},
		},
		"Latin-1": {"{\"tools\":[{\"name\":\"a\",\"description\":\"d\",\n\"command\":\"caf\xe9\"}]}",
			[]mcp.ShellProblem{{Line: 2, Message: "this is not UTF-8 text; save the file as UTF-8"}}},
		"a misspelt argument": {
			`{"tools":[{"name":"a","description":"d","command":"c","defaults":{"count":"1"},
			"args":["{{count}} {{.Count}} {{end}} {{cuont}}"]}]}`,
			[]mcp.ShellProblem{{Line: 2, Message: `tool "a": {{cuont}} is none of its arguments; did you mean "count"?`}},
		},
		"a last comma": {
			"{\"tools\":[\n{},\n]}",
			[]mcp.ShellProblem{{Line: 3, Message: "not valid JSON: invalid character ']' looking for beginning of value", Fatal: true}},
		},
		"a wrong type": {
			"{\"tools\":[{\n\"args\":\"-l\"}]}",
			[]mcp.ShellProblem{{Line: 2, Message: "tools.args: found string where a list belongs", Fatal: true}},
		},
		"every fault at once": {`{"tools": [
			{"name": "Ls", "description": "d", "command": "ls",
			 "timeout": {"s": [1]}},
			{"name": "Ls", "args": null,
			 "timeout_seconds": -1}]}`, []mcp.ShellProblem{
			{Line: 2, Message: `name "Ls" must be lower-case letters, digits and _, starting with a letter`},
			{Line: 3, Message: `unknown key "timeout"; did you mean "timeout_seconds"?`},
			{Line: 4, Message: `tool "Ls" is defined twice`},
			{Line: 4, Message: `name "Ls" must be lower-case letters, digits and _, starting with a letter`},
			{Line: 4, Message: `tool "Ls" needs a description`},
			{Line: 4, Message: `tool "Ls" needs a command`, Fatal: true},
			{Line: 5, Message: "timeout_seconds cannot be negative", Fatal: true},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, mcp.CheckShellTools([]byte(c.text))); diff != "" {
				t.Error(diff)
			}
		})
	}
}
