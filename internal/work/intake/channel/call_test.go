package channel

import (
	"encoding/json"
	"strings"
	"testing"

	"leather/api"
)

func TestDescribeCallShowsAllOfIt(t *testing.T) {
	for arguments, want := range map[string]string{
		`{}`:                                  "",
		`{"path":"a.txt","content":"a\n\tb"}`: "path: a.txt\ncontent:\na\n\tb",
		`{"command":["git","push"]}`:          `command: ["git","push"]`,
		`{"command":["sh","-c","a\nb"]}`:      "command[0]: sh\ncommand[1]: -c\ncommand[2]:\na\nb",
		`{"headers":{"To":"x"},"body":{}}`:    "headers.To: x\nbody: {}",
		`{"n":12345678901234567890,"b":null}`: "n: 12345678901234567890\nb: null",
		`{"path":"safe","path":"other"}`:      "path: safe\npath: other",
		`{"a":"","b":"/tmp/x ","c.d":"\n"}`:   `a: ""` + "\n" + `b: "/tmp/x "` + "\n" + `"c.d": "\n"`,
		`{"c":"ls\r\u202erm\u200b\u001b é😀"}`: `c: ls\r\u202erm\u200b\x1b é😀`,
		`"only text"`:                         "arguments: only text",
		`{"broken`:                            `arguments: {"broken`,
	} {
		got := describeCall(&api.Approval{Agent: "a", Tool: "t", Arguments: json.RawMessage(arguments)}).Plain()
		if got != strings.TrimSpace("a asks to run t\n\n"+want) {
			t.Errorf("%s is shown as:\n%s", arguments, got)
		}
	}
}
