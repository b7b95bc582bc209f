//go:build peers

package mcp_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"leather/mcp"
)

func peer(t *testing.T, name string, args ...string) *mcp.Server {
	t.Helper()
	path := filepath.Join(os.Getenv("LEATHER_TEST_PEERS"), "node_modules", ".bin", name)
	if !exists(path) {
		t.Fatalf("%s is missing: run npm install beside a copy of testdata/peers/package.json, "+
			"and set LEATHER_TEST_PEERS to that directory", path)
	}
	return connect(t, mcp.Config{Command: path, Args: args, Env: os.Environ()}.AwaitingProbes().AwaitingExits())
}

func TestServerEverything(t *testing.T) {
	s := peer(t, "mcp-server-everything")
	echo := func(text string) {
		if got := call(t, s, "echo", fmt.Sprintf(`{"message":%q}`, text)); got != "Echo: "+text {
			t.Errorf("echo %q = %q", text, got)
		}
	}
	var calls sync.WaitGroup
	for i := range 20 {
		calls.Go(func() { echo(fmt.Sprint("é", i)) })
	}
	calls.Wait()
	if got := call(t, s, "get-tiny-image", ""); !strings.Contains(got, "[image: image/png, ") || len(got) > 500 {
		t.Errorf("the image is not described: %q", got)
	}
	if got := call(t, s, "get-structured-content", `{"location":"Chicago"}`); !json.Valid([]byte(got)) {
		t.Errorf("structured content = %q", got)
	}
	if result, err := s.Call(t.Context(), "get-sum", json.RawMessage(`{"a":"x"}`)); err == nil && !result.IsError {
		t.Errorf("bad arguments gave %+v", result)
	}

	timeOut(t, s, "trigger-long-running-operation", `{"duration":60,"steps":2}`)
	echo("after a timeout")
	state := s.State()
	if state.Restarts != 0 || state.Instructions == "" {
		t.Errorf("restarts = %d, instructions = %q", state.Restarts, state.Instructions)
	}
	if err := syscall.Kill(state.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	wantGone(t, state.PID)
	echo("after a crash")
	pid := s.State().PID
	s.Close(t.Context())
	wantGone(t, pid)
}

func TestServerFilesystem(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	s := peer(t, "mcp-server-filesystem", dir)
	for name, readOnly := range map[string]bool{"read_text_file": true, "write_file": false} {
		if i := slices.Index(names(s), name); i < 0 || s.State().Tools[i].ReadOnly != readOnly {
			t.Errorf("%s is not listed with ReadOnly=%v", name, readOnly)
		}
	}
	path, text := filepath.Join(dir, "a b.txt"), strings.Repeat("línea\n", 500_000)
	call(t, s, "write_file", fmt.Sprintf(`{"path":%q,"content":%q}`, path, text))
	if got := call(t, s, "read_text_file", fmt.Sprintf(`{"path":%q}`, path)); got != text {
		t.Errorf("read %d bytes back, want %d", len(got), len(text))
	}
	result, err := s.Call(t.Context(), "read_text_file", fmt.Appendf(nil, `{"path":%q}`, filepath.Join(dir, "none")))
	if err != nil || !result.IsError {
		t.Errorf("a missing file gave %+v, %v", result, err)
	}
}
