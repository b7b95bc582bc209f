//go:build peers

package mcp_test

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"leather/mcp"
)

// The Python SDK answers for a session that it has lost with a JSON-RPC error.
func TestPythonServerThatRestarts(t *testing.T) {
	python := filepath.Join(os.Getenv("LEATHER_TEST_PEERS"), "python", "bin", "python")
	for _, replies := range []string{"json", "events"} {
		t.Run(replies, func(t *testing.T) {
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			socket, err := listener.File()
			if err != nil {
				t.Fatal(err)
			}
			defer socket.Close()
			serve := func() *exec.Cmd {
				cmd := exec.Command(python, "testdata/peers/server.py", replies)
				cmd.ExtraFiles = []*os.File{socket}
				start(t, cmd)
				return cmd
			}

			first := serve()
			s := connect(t, mcp.Config{URL: "http://" + listener.Addr().String() + "/mcp"})
			wantEcho(t, s)
			_ = first.Process.Kill()
			_ = first.Wait()
			serve()
			eventually(t, "a call gets through to the new process", func() bool {
				result, err := s.Call(t.Context(), "echo", json.RawMessage(`{"text":"again"}`))
				return err == nil && result.Text == "again"
			})
		})
	}
}
