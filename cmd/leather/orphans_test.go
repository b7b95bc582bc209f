package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// lingering starts a program one level down, where no parent-death signal reaches, and waits for it.
const lingering = `sleep 600 & echo $! >%s; wait`

// killsWithIt kills a server once a file holds the id of a program that it started, and waits for that to end too.
func (w *workspace) killsWithIt(server *process, file string) {
	w.t.Helper()
	var pid int
	w.eventually("the program to start", func() bool {
		text, _ := os.ReadFile(w.path(file))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	server.kill()
	if !poll(func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // in a container, nobody may reap it
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	}) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
		w.t.Error("the program outlived the server")
	}
}

func TestAnAgentsProgramEndsWithAKilledServer(t *testing.T) {
	w := newWorkbench(t, "tools: [shell], sandbox: {enabled: false}", `shell {"command": "./linger", "timeout_seconds": 120}`)
	w.script("shop/linger", fmt.Sprintf(lingering, "pid"))
	server := w.serve("-f", "shop")
	w.ingest("job", "x")
	w.killsWithIt(server, "shop/pid")
}

func TestAFetchEndsWithAKilledServer(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	// This ssh connects to nothing.
	w.env = append(w.env, "GIT_SSH_COMMAND="+w.script("ssh", fmt.Sprintf(lingering, w.path("pid"))), "GIT_SSH_VARIANT=simple")
	server := w.serve()
	w.follow("config", "timeout: 1h, url: 'git@localhost:"+r.bare+"'")
	w.killsWithIt(server, "pid")
}
