package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func terminalWorkspace(t *testing.T) *workspace {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "TERM=xterm")
	return w
}

var erasedRow = regexp.MustCompile("[^\n]*\r\x1b\\[K")

// left waits for the command to succeed, and returns what stays on the screen.
func (c *chatTerminal) left() string {
	c.t.Helper()
	c.leave("")
	return strings.ReplaceAll(erasedRow.ReplaceAllString(c.log(), ""), "\r\n", "\n")
}

func TestProgressOfTestLeavesOnlyItsLines(t *testing.T) {
	w := terminalWorkspace(t)
	w.declare("Eval e {agent: a, cases: [{name: one, input: x, expect: {contains: [ok]}}]}")
	w.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: "ok"} })
	w.model.Hold()
	c := w.atTerminal("test", "-f", "ws")
	c.press("", "[1/1] e/one  [ ", "0%")

	// A pipe and a dumb terminal get the first half of the case's line, and nothing that moves the cursor.
	piped := w.spawn("test", "-f", "ws")
	w.eventually("the case to be named", func() bool { return strings.Contains(piped.log(), "e/one ... ") })
	w.env = append(w.env, "TERM=dumb")
	dumb := w.atTerminal("test", "-f", "ws")
	dumb.press("", "e/one ... ")
	c.press("", "1s")
	w.model.Release()
	wantEqual(t, piped.wait(), 0)
	for _, screen := range []string{c.left(), dumb.left(), piped.log()} {
		if !strings.HasPrefix(screen, "[1/1] e/one ... pass (") {
			t.Errorf("the screen has %q", screen)
		}
	}
	if all := dumb.log() + piped.log(); strings.Contains(all, "\x1b") {
		t.Errorf("there are escape sequences in %q", all)
	}
}

func TestProgressShowsThePagesOfALongInput(t *testing.T) {
	for name, c := range map[string]struct {
		work, command string
		serve         bool
	}{
		"run":             {"agent: a", "run -f ws curing/c --input long.txt", false},
		"workflow":        {"agent: a", "workflow run -f ws --curing c --queue q --settle 0 long.txt", false},
		"on a server":     {"agent: a", "ingest long.txt --kind note --curing c --wait", true},
		"a server's step": {"steps: [{agent: a}]", "ingest long.txt --kind note --curing c --wait", true},
	} {
		t.Run(name, func(t *testing.T) {
			w := terminalWorkspace(t)
			w.declare("Curing c {queue: q, pageSizeBytes: 1000, " + c.work + "}")
			w.write("long.txt", strings.Repeat("A line of text.\n", 150))
			if c.serve {
				w.serve("-f", "ws")
			}
			turn := make(chan struct{})
			w.model.Reply(func(r modeltest.Request) modeltest.Response {
				if strings.Contains(r.LastUser(), "page=2/") {
					select {
					case <-turn:
					case <-t.Context().Done():
					}
				}
				return modeltest.Response{Content: "the gist"}
			})
			screen := w.atTerminal(strings.Fields(c.command)...)
			screen.press("", "Reading page 2 of 3  [======  ", "33%")
			close(turn)
			if left := screen.left(); !strings.HasSuffix("\n"+left, "\nthe gist\n") || strings.Contains(left, "Reading") {
				t.Errorf("the screen has %q", left)
			}
		})
	}
}

// slowFile makes a named pipe that gives the first KiB of content, and the rest when finish is called.
func (w *workspace) slowFile(name string, content []byte) (finish func()) {
	must(w.t, syscall.Mkfifo(w.path(name), 0o600))
	pipe, err := os.OpenFile(w.path(name), os.O_RDWR, 0)
	must(w.t, err)
	_, err = pipe.Write(content[:1024])
	must(w.t, err)
	return func() {
		defer pipe.Close()
		_, err := pipe.Write(content[1024:])
		must(w.t, err)
	}
}

func TestProgressOfIngestAndSnapshot(t *testing.T) {
	w := terminalWorkspace(t)
	finish := w.slowFile("in", []byte(strings.Repeat("x", 3000)))
	c := w.atTerminal("ingest", "in", "--kind", "note", "--queue", "q")
	c.press("", "Reading in  1.0 KiB")
	finish()
	if left := c.left(); !strings.HasPrefix(left, "hide_id") {
		t.Errorf("the screen has %q", left)
	}

	w.run("snapshot", "save", "--output", "all.tar.gz")
	archive, err := os.ReadFile(w.path("all.tar.gz"))
	must(t, err)
	finish = w.slowFile("archive", archive)
	w.useStore("")
	c = w.atTerminal("snapshot", "restore", "--input", "archive", "--state-dir", "other")
	c.press("", "Unpacking  1.0 KiB")
	finish()
	if left := c.left(); !strings.HasPrefix(left, "snapshot restored") {
		t.Errorf("the screen has %q", left)
	}
}

func TestDescribeRendersAnArtifactOnlyOnATerminal(t *testing.T) {
	w := terminalWorkspace(t)
	w.declare("Curing c {queue: q, agent: a}")
	w.model.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: "- **a** &#27;[2J\x1b[H"}
	})
	w.pipe("x", "workflow", "run", "-f", "ws", "--curing", "c", "--queue", "q", "--settle", "0")
	describe := []string{"describe", "artifact/" + items[api.Artifact](w, "artifacts")[0].Name}
	const asWritten = "\nContent:\n  - **a** &#27;[2J\\u001b[H\n"
	wantParts(t, w.run(describe...), asWritten)
	for _, c := range [][2]string{
		{"NO_COLOR=", "\nContent:\n  • \x1b[1ma\x1b[0m \\u001b[2J\\u001b[H\n"},
		{"NO_COLOR=1", "\nContent:\n  • **a** \\u001b[2J\\u001b[H\n"},
		{"TERM=dumb", asWritten},
	} {
		w.env = append(w.env, c[0])
		wantParts(t, w.atTerminal(describe...).left(), c[1])
	}
}

func TestChatRendersMarkdownAsItArrives(t *testing.T) {
	w := terminalWorkspace(t)
	target, _ := url.Parse(w.model.URL)
	pieces := make(chan string, 1)
	slow := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(rw, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		for {
			select {
			case piece := <-pieces:
				fmt.Fprintf(rw, `data: {"choices":[{"delta":{"content":"%s"}}]}`+"\n\n", piece)
				_ = http.NewResponseController(rw).Flush()
			case <-r.Context().Done():
				return
			}
		}
	}))
	t.Cleanup(slow.Close)

	c := w.atTerminal("chat", "--llm-endpoint", slow.URL, "go")
	pieces <- `- **bo`
	c.press("", "• **bo")
	pieces <- `ld** \u001b[2Jx`
	const row = "• \x1b[1mbold\x1b[0m \\u001b[2Jx"
	c.press("", row)
	c.press("\x03", "interrupted", "> ")
	c.press("exit\r")
	wantEqual(t, strings.Count(c.left(), row+"\n"), 1)
}
