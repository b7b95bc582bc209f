package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// chatTerminal is leather on a pseudo-terminal.
type chatTerminal struct {
	*process
	w        *workspace
	keyboard *os.File
	// seen is how much of the screen has been awaited.
	seen int
}

func (w *workspace) atTerminal(args ...string) *chatTerminal {
	w.t.Helper()
	p := &process{t: w.t, cmd: w.command(args...), exited: make(chan struct{})}
	keyboard, err := pty.StartWithSize(p.cmd, &pty.Winsize{Rows: 24, Cols: 100})
	if err != nil {
		w.t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_, _ = io.Copy(p, keyboard) // a terminal ends with an error
		_ = p.cmd.Wait()
	}()
	w.t.Cleanup(func() {
		p.kill()
		if w.t.Failed() || strings.Contains(p.log(), "DATA RACE") {
			w.t.Errorf("the screen:\n%q", p.log())
		}
		keyboard.Close()
	})
	return &chatTerminal{process: p, w: w, keyboard: keyboard}
}

// press types keys, and waits for each text to be shown, in order.
func (c *chatTerminal) press(keys string, texts ...string) {
	c.t.Helper()
	if _, err := c.keyboard.WriteString(keys); err != nil {
		c.t.Fatal(err)
	}
	for _, text := range texts {
		c.w.eventually(fmt.Sprintf("%q on the screen", text), func() bool {
			i := strings.Index(c.log()[c.seen:], text)
			if i >= 0 {
				c.seen += i + len(text)
			}
			return i >= 0
		})
	}
}

func (c *chatTerminal) leave(keys string) {
	c.t.Helper()
	c.press(keys)
	if c.wait() != 0 {
		c.t.Errorf("exit %d", c.wait())
	}
}

func TestChatLineEditor(t *testing.T) {
	w := chatWorkspace(t)
	c := w.atTerminal("chat", "first")
	c.press("", "re: first", "> ")
	for _, step := range [][2]string{
		{"bd\x1b[Dc\x01a\x05e\r", "abcde"},
		{"xb\x1b[H\x1b[3~a\x1b[C\x1b[Fc!\x7f\n", "abc"},
		{"one two\x17three\x1b\x7f2\r", "one 2"},
		{"junk\x15keep this\x1b[D\x1b[D\x1b[D\x0b\x0c\r", "keep t"},
		{"\x1b[A\x1b[A\x1b[A\x1b[B!\r", "one 2!"},
		{"b\x1b[1~a\x1b[4~d\x1b[7~\x1b[C\x1b[Cc\x1b[8~e\r", "abcde"},
		{"\x1b[3~\x00still\x00 here\x1b[3~\r", "still here"},
		{"first rest\x1b[D\x1b[D\x1b[D\x1b[D\x17\r", "rest"},
		{"добрый день \x17вечер\r", "добрый вечер"},
		{"see \x1b[200~a\rb\x1b[201~\r", "see a\nb"},
		{"/rev\tit\r", "Be strict.\n\nArguments: it"},
	} {
		c.press(step[0], "re: ", "> ")
		if w.newestRequest().LastUser() != step[1] {
			t.Errorf("%q sent %q, want %q", step[0], w.newestRequest().LastUser(), step[1])
		}
	}
	c.press("dropped\x03", "^C", "\x1b[?2004h", "> ")
	w.write(".agents/skills/later/SKILL.md", "---\nname: later\ndescription: New.\n---\nJust added.\n")
	c.press("/lat\t\r", "re: Just added.", "> ")
	c.leave("\x03")

	c = w.atTerminal("run", "-i", "again")
	c.press("", "re: again", "> ")
	c.press("\x1b[A\r", "re: Just added.", "> ")
	c.leave("\x04")
	if info, err := os.Stat(w.path("state/chat/history")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("history is %v: %v", info, err)
	}
}

func TestChatStreamsAndCtrlCKeepsTheConversation(t *testing.T) {
	w := chatWorkspace(t)
	target, _ := url.Parse(w.model.URL)
	var calls atomic.Int32
	endless := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || calls.Add(1) != 2 {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(rw, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(rw, `data: {"choices":[{"delta":{"content":"<think>privately</think>Once \u001b]0;x\u0007upon"}}]}`+"\n\n")
		_ = http.NewResponseController(rw).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(endless.Close)

	c := w.atTerminal("chat", "--llm-endpoint", endless.URL, "one")
	c.press("", "re: one", "> ")
	c.press("a story\r", `Once \u001b]0;x\u0007upon`)
	c.press("\x03", "interrupted", "> ")
	c.press("go on\r", "re: go on", "> ")
	w.wantDialogue("one", "re: one", "a story", "Once \x1b]0;x\aupon\n\n(This answer was broken off.)", "go on")
	if strings.Contains(c.log(), "privately") {
		t.Error("the reasoning was shown")
	}
	c.leave("exit\r")
}

func TestChatAsksBeforeADangerousCommand(t *testing.T) {
	w := chatWorkspace(t)
	w.write("scratch/file", "x")
	const remove = `call shell {"command":"rm -rf scratch"}` + "\r"
	c := w.atTerminal("chat", "--allow-tool", "shell")
	c.press("", "> ")
	c.press(remove, "Allow shell", "[y/N] ")
	c.press("\r", "re: error: the call was denied", "> ")
	c.press(remove, "[y/N] ")
	c.press("\x03", "interrupted", "> ")
	if _, err := os.Stat(w.path("scratch/file")); err != nil {
		t.Fatal(err)
	}
	c.press(remove, "[y/N] ")
	c.press("y\r", "→ shell", "re: ", "> ")
	if _, err := os.Stat(w.path("scratch")); err == nil {
		t.Error("the approved command did not run")
	}
	// A server refuses a conversation in which a call has no result.
	open := 0
	for _, m := range w.newestRequest().Messages {
		open += len(m.ToolCalls)
		if m.Role == "tool" {
			open--
		}
	}
	if open != 0 {
		t.Errorf("%d calls have no result", open)
	}
	_ = c.cmd.Process.Signal(syscall.SIGTERM)
	if c.wait() != 0 {
		t.Errorf("exit %d after SIGTERM", c.wait())
	}
}
