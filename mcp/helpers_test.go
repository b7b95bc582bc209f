package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"leather/mcp"
)

func self(args ...string) mcp.Config {
	path, _ := os.Executable()
	return mcp.Config{Command: path, Args: args, Env: append(os.Environ(), "GORACE=atexit_sleep_ms=0")}
}

func fixed(config mcp.Config) func(context.Context) (mcp.Config, error) {
	return func(context.Context) (mcp.Config, error) { return config, nil }
}

func keep(t *testing.T, config mcp.Config) *mcp.Server {
	t.Helper()
	s := mcp.Keep(fixed(config), nil)
	t.Cleanup(func() { s.Close(t.Context()) })
	return s
}

func connect(t *testing.T, config mcp.Config) *mcp.Server {
	t.Helper()
	s := keep(t, config)
	if err := s.Wait(t.Context()); err != nil {
		t.Fatalf("connect: %v", err)
	}
	return s
}

func call(t *testing.T, s *mcp.Server, tool, args string) string {
	t.Helper()
	result, err := s.Call(t.Context(), tool, json.RawMessage(args))
	if err != nil || result.IsError {
		t.Errorf("call %s: %+v, %v", tool, result, err)
	}
	return result.Text
}

func wantEcho(t *testing.T, s *mcp.Server) {
	t.Helper()
	if got := call(t, s, "echo", `{"text":"hi"}`); got != "hi" {
		t.Errorf("echo = %q, want hi", got)
	}
}

// hold starts a call to a fake that has begun when hold returns, and ends on release.
func hold(t *testing.T, s *mcp.Server) (release func() error) {
	t.Helper()
	dir := t.TempDir()
	mark, until := filepath.Join(dir, "mark"), filepath.Join(dir, "until")
	done := make(chan error, 1)
	go func() {
		_, err := s.Call(t.Context(), "echo", fmt.Appendf(nil, `{"mark":%q,"until":%q}`, mark, until))
		done <- err
	}()
	eventually(t, "the call begins", func() bool { return exists(mark) })
	return func() error {
		write(t, until, "")
		return <-done
	}
}

// deadline is a context whose time is up when it is cancelled.
type deadline struct {
	context.Context
	watched atomic.Bool
}

func (d *deadline) Done() <-chan struct{} {
	d.watched.Store(true)
	return d.Context.Done()
}

func (d *deadline) Err() error {
	if d.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

// timeOut makes a call that outlasts its deadline. A call that ran out of time before it had a connection would
// leave the server untouched, so its time starts once it watches its context, and has made the marks, if any.
func timeOut(t *testing.T, s *mcp.Server, tool, args string, marks ...string) {
	t.Helper()
	running, pass := context.WithCancel(t.Context())
	defer pass()
	ctx, done := &deadline{Context: running}, make(chan error, 1)
	go func() {
		_, err := s.Call(ctx, tool, json.RawMessage(args))
		done <- err
	}()
	eventually(t, "the call has a connection", ctx.watched.Load)
	for _, mark := range marks {
		eventually(t, "the call arrives", func() bool { return exists(mark) })
	}
	defer time.AfterFunc(200*time.Millisecond, pass).Stop()
	if err := <-done; !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("hung call: %v, want its deadline", err)
	}
}

// timeOutAt times a call out that has reached a fake, and there waits for the file until, if that is not "".
func timeOutAt(t *testing.T, s *mcp.Server, until string) {
	t.Helper()
	mark := filepath.Join(t.TempDir(), "mark")
	timeOut(t, s, "echo", fmt.Sprintf(`{"mark":%q,"until":%q}`, mark, until), mark)
}

func wantDown(t *testing.T, err error, sent bool, text string) {
	t.Helper()
	if down, ok := errors.AsType[*mcp.DownError](err); !ok || down.Sent != sent || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want a DownError with Sent=%v and %q", err, sent, text)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// wantGone counts a zombie as gone, since a container's init may never reap it.
func wantGone(t *testing.T, pids ...any) {
	t.Helper()
	for _, p := range pids {
		var pid int
		if _, err := fmt.Sscan(fmt.Sprint(p), &pid); err != nil || pid < 2 {
			t.Fatalf("%q is no process id", p)
		}
		eventually(t, fmt.Sprint("process ", pid, " is gone"), func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func names(s *mcp.Server) (names []string) {
	for _, tool := range s.State().Tools {
		names = append(names, tool.Name)
	}
	return names
}
