package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"leather/mcp"
)

const never = "/dev/null/never"

func TestOldNoisyServerWithEndlessCursor(t *testing.T) {
	t.Parallel()
	s := connect(t, self("fake", "noisy"))
	schema := json.RawMessage(`{"type":"object"}`)
	want := mcp.State{Connected: true, Name: "fake 1", Instructions: "Be brief.", Tools: []mcp.Tool{
		{Name: "crash", Schema: schema}, {Name: "echo", Schema: schema, ReadOnly: true},
	}}
	if diff := cmp.Diff(want, s.State(), cmpopts.IgnoreFields(mcp.State{}, "PID", "Stderr")); diff != "" {
		t.Error(diff)
	}
	if stderr := s.State().Stderr; len(stderr) != 10 || len(stderr[0]) != 500 {
		t.Errorf("kept %d lines of stderr, want 10 of 500 bytes", len(stderr))
	}
	wantEcho(t, s)
}

func TestServerWithoutHandshake(t *testing.T) {
	t.Parallel()
	wantEcho(t, connect(t, self("stateless")))
}

func TestToolsAreListedAgain(t *testing.T) {
	t.Parallel()
	s := connect(t, self("fake", "plain"))
	call(t, s, "grow", "")
	eventually(t, "the new tool shows", func() bool { return slices.Contains(names(s), "grown") })
	_, _ = s.Call(t.Context(), "crash", nil)
	eventually(t, "the new process's tools show", func() bool { return !slices.Contains(names(s), "grown") })
}

func TestResults(t *testing.T) {
	t.Parallel()
	s := connect(t, self("fake", "plain"))
	for name, c := range map[string]struct {
		result string
		want   mcp.Result
	}{
		"text is joined":      {`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}`, mcp.Result{Text: "a\nb"}},
		"empty text is valid": {`{"content":[{"type":"text","text":""}]}`, mcp.Result{}},
		"no content is valid": {`{}`, mcp.Result{}},
		"isError is kept":     {`{"content":[{"type":"text","text":"no"}],"isError":true}`, mcp.Result{Text: "no", IsError: true}},
		"binary is described": {
			`{"content":[{"type":"image","mimeType":"image/png","data":"AAAA"},{"type":"audio","data":"AAAA"},` +
				`{"type":"resource","resource":{"uri":"a:b","blob":"AAAA"}}]}`,
			mcp.Result{
				Text: "[image: image/png, 3 bytes]\n[audio: unknown type, 3 bytes]\n[resource a:b: unknown type, 3 bytes]",
				Files: []mcp.File{
					{MediaType: "image/png", Content: make([]byte, 3)}, {Name: "a:b", Content: make([]byte, 3)},
				},
			},
		},
		"resources give text and links": {
			`{"content":[{"type":"resource","resource":{"uri":"a:b","text":"body"}},{"type":"resource_link","uri":"a:c","name":"c"}]}`,
			mcp.Result{Text: "body\n[resource a:c: c]"},
		},
		"structure stands in for text": {`{"content":[],"structuredContent":{"n":1}}`, mcp.Result{Text: `{"n":1}`}},
		"text beats structure": {
			`{"content":[{"type":"text","text":"one"}],"structuredContent":{"n":1}}`, mcp.Result{Text: "one"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := s.Call(t.Context(), "raw", json.RawMessage(`{"result":`+c.result+`}`))
			if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
				t.Error(diff, err)
			}
		})
	}
}

func TestFaultyRepliesFailOneCallOnly(t *testing.T) {
	t.Parallel()
	s := connect(t, self("fake", "plain").AwaitingProbes())
	for _, c := range []struct{ tool, args, want string }{
		{"unknown", `{}`, "no such tool"},
		{"echo", `{"text":`, "not valid JSON"},
		{"raw", `{"result":{"content":7}}`, "content"},
		{"echo", fmt.Sprintf(`{"size":%d}`, 64<<20), "larger than 64 MiB"},
	} {
		_, err := s.Call(t.Context(), c.tool, json.RawMessage(c.args))
		if _, down := errors.AsType[*mcp.DownError](err); err == nil || down || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error = %v, want a plain one with %q", err, c.want)
		}
		wantEcho(t, s)
	}
	if got := call(t, s, "echo", fmt.Sprintf(`{"size":%d}`, 17<<20)); strings.TrimLeft(got, "x") != "\n[result cut at 16 MiB]" {
		t.Errorf("a large result came as %d bytes, without the note", len(got))
	}
	if n := s.State().Restarts; n != 0 {
		t.Errorf("%d restarts, want none", n)
	}
}

func TestHungCall(t *testing.T) {
	t.Parallel()
	t.Run("leaves a concurrent server and its other calls alone", func(t *testing.T) {
		t.Parallel()
		s := connect(t, self("fake", "plain").AwaitingProbes())
		release := hold(t, s)
		timeOutAt(t, s, never)
		wantEcho(t, s)
		if err := release(); err != nil || s.State().Restarts != 0 {
			t.Errorf("other call: %v; restarts: %d", err, s.State().Restarts)
		}
	})
	t.Run("has a serial server replaced", func(t *testing.T) {
		t.Parallel()
		s := connect(t, self("fake", "serial"))
		old := s.State().PID
		timeOutAt(t, s, never)
		wantEcho(t, s)
		wantGone(t, old)
	})
	t.Run("lets a slow call finish on the replaced server", func(t *testing.T) {
		t.Parallel()
		s := connect(t, self("fake", "serial"))
		old, release := s.State().PID, hold(t, s)
		// Larger than a pipe, so that even the write hangs.
		timeOut(t, s, "echo", `{"text":"`+strings.Repeat("x", 1<<20)+`"}`)
		wantEcho(t, s)
		if err := release(); err != nil {
			t.Errorf("slow call: %v", err)
		}
		wantGone(t, old)
	})
	t.Run("twice has a server replaced that only seems well", func(t *testing.T) {
		t.Parallel()
		s := connect(t, self("fake", "locked").AwaitingProbes())
		timeOutAt(t, s, never)
		timeOutAt(t, s, "")
		wantEcho(t, s)
	})
}

func TestCrashFailsOnlyTheCallInFlight(t *testing.T) {
	t.Parallel()
	s := connect(t, self("fake", "plain").AwaitingExits())
	orphan := call(t, s, "spawn", "")
	_, err := s.Call(t.Context(), "crash", nil)
	wantDown(t, err, true, "exit status 7: out of cheese")
	wantEcho(t, s)
	wantGone(t, orphan)
	state := s.State()
	if state.Restarts != 1 || !slices.Equal(state.Stderr, []string{"out of cheese"}) {
		t.Errorf("state = %+v, want one restart and the last words", state)
	}

	if err := syscall.Kill(state.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	eventually(t, "it is back unasked", func() bool { return s.State().Restarts == 2 })
	wantEcho(t, s)
}

func TestCallThatADyingServerNeverReadIsSentAgain(t *testing.T) {
	t.Parallel()
	s := connect(t, self("fake", "serial").AwaitingExits())
	pid, release := s.State().PID, hold(t, s)
	// Whether the call is written before or after the kill, it must succeed.
	kill := time.AfterFunc(100*time.Millisecond, func() { _ = syscall.Kill(pid, syscall.SIGKILL) })
	defer kill.Stop()
	wantEcho(t, s)
	wantDown(t, release(), true, "killed")
}

func TestFailureToStartIsExplained(t *testing.T) {
	t.Parallel()
	dies := self("fake", "dies")
	dies.Scrub = strings.NewReplacer("hunter2secret", "[REDACTED]").Replace
	for want, config := range map[string]mcp.Config{
		`executable "gitt" not found`:         {Command: "gitt"},
		`executable "./gitt" not found`:       {Command: "./gitt", Dir: t.TempDir()},
		"exit status 3: bad token [REDACTED]": dies,
		"exit status 0":                       {Command: "true"},
	} {
		if err := keep(t, config.AwaitingExits()).Wait(t.Context()); fmt.Sprint(err) != want {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}

func TestBackoffAndPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var waits []time.Duration
		var changes atomic.Int32
		last := time.Now()
		s := mcp.Keep(func(context.Context) (mcp.Config, error) {
			waits, last = append(waits, time.Since(last)/time.Millisecond), time.Now()
			return mcp.Config{}, errors.New("no secret")
		}, func() { changes.Add(1) })
		time.Sleep(33 * time.Second)
		_, err := s.Call(t.Context(), "echo", nil)
		wantDown(t, err, false, "no secret")
		s.Close(t.Context())
		// The last wait is cut short by the call.
		if diff := cmp.Diff([]time.Duration{0, 100, 200, 400, 800, 1600, 3200, 6400, 10000, 10000, 300}, waits[:11]); diff != "" {
			t.Error(diff)
		}
		if changes.Load() == 0 {
			t.Error("onChange was never called")
		}
	})
}

func TestCommandsAreFound(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "tools.json"),
		`{"tools":[{"name":"show","description":"d","command":"/bin/sh","args":["-c","echo $ONLY$PATH_SET"]}]}`)
	if err := os.Symlink(self().Command, filepath.Join(dir, "server")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("PATH_SET", "leaked")
	for _, command := range [][]string{{"./server", "shell-mcp"}, {"shell-mcp"}, {"leather", "shell-mcp"}} {
		s := connect(t, mcp.Config{Command: command[0], Args: append(command[1:], "tools.json"), Dir: dir, Env: []string{"ONLY=this"}})
		if got := call(t, s, "show", ""); got != "this\n" {
			t.Errorf("%s saw %q in its environment", command, got)
		}
	}
}

func TestClose(t *testing.T) {
	t.Parallel()
	t.Run("lets calls finish and takes no more", func(t *testing.T) {
		t.Parallel()
		s := connect(t, self("fake", "plain"))
		release, closed := hold(t, s), make(chan struct{})
		go func() { s.Close(t.Context()); close(closed) }()
		eventually(t, "it is closing", func() bool { return !s.State().Connected })
		_, err := s.Call(t.Context(), "echo", nil)
		wantDown(t, err, false, "stopped")
		if err := release(); err != nil {
			t.Errorf("call in flight: %v", err)
		}
		<-closed
	})
	t.Run("kills a group that ignores EOF and TERM", func(t *testing.T) {
		t.Parallel()
		s := connect(t, self("fake", "stubborn"))
		pid, grandchild, release := s.State().PID, call(t, s, "spawn", ""), hold(t, s)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		s.Close(ctx)
		wantDown(t, release(), true, "stopped")
		wantGone(t, pid, grandchild)
	})
	t.Run("ends a handshake that gets no answer", func(t *testing.T) {
		t.Parallel()
		file := filepath.Join(t.TempDir(), "pid")
		s := keep(t, mcp.Config{
			Command: "sh", Args: []string{"-c", `echo $$ >"$0.new"; mv "$0.new" "$0"; exec sleep 60`, file},
			Env: os.Environ(),
		})
		eventually(t, "it runs", func() bool { return exists(file) })
		s.Close(t.Context())
		pid, _ := os.ReadFile(file)
		wantGone(t, string(pid))
	})
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	t.Parallel()
	owner := exec.Command(self().Command, "owner")
	out, _ := owner.StdoutPipe()
	start(t, owner)
	var child, grandchild int
	if _, err := fmt.Fscan(out, &child, &grandchild); err != nil {
		t.Fatal(err)
	}
	_ = owner.Process.Kill()
	wantGone(t, child, grandchild)
}
