package main

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
)

func (w *workspace) script(name, body string) string {
	w.t.Helper()
	if err := os.WriteFile(w.path(name), []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
		w.t.Fatal(err)
	}
	return w.path(name)
}

func TestGitOverHTTPS(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	commit := r.push("a.yaml", agentYAML("a", "one"))
	program, _ := exec.LookPath("git")
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + w.dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	var hung atomic.Bool
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(reply http.ResponseWriter, req *http.Request) {
		switch _, password, _ := req.BasicAuth(); {
		case hung.Load():
			<-req.Context().Done()
		case password != "hunter2":
			reply.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			reply.WriteHeader(http.StatusUnauthorized)
		default:
			backend.ServeHTTP(reply, req)
		}
	}))
	site.Config.ErrorLog = log.New(io.Discard, "", 0) // a git that is stopped breaks off its handshake
	site.StartTLS()
	t.Cleanup(site.Close)
	w.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})))
	ask := w.script("ask", "echo hunter2")
	w.env = append(w.env, "GIT_SSL_CAINFO="+w.path("ca.pem"), "GIT_ASKPASS="+ask, "SSH_ASKPASS="+ask)
	server := w.serve()
	w.follow("config", "url: '"+site.URL+"/config.git'")
	wantParts(t, w.sourceIs("config", "FetchFailed", "", ""), "terminal prompts disabled")

	w.write("home/.gitconfig", "[credential]\nhelper = store\n")
	w.write("home/.git-credentials", strings.Replace(site.URL, "://", "://me:hunter2@", 1)+"\n")
	w.syncs("config", commit)

	hung.Store(true)
	w.follow("config", "timeout: 300ms, url: '"+site.URL+"/config.git'")
	wantParts(t, w.sourceIs("config", "FetchFailed", commit, commit), "longer than git.timeout")
	// Nor does a hung remote hold up a stop or a start.
	w.follow("config", "timeout: 1h, url: '"+site.URL+"/config.git'")
	server.stop()
	w.serve().stop()
	if strings.Contains(server.log()+w.run("events"), "hunter2") {
		t.Error("the password was shown")
	}
}

func TestGitOverTheUsersSSH(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	commit := r.push("a.yaml", agentYAML("a", "one"))
	// This ssh connects to nothing: it runs the remote's command here, unless it could have asked for a passphrase.
	ssh := w.script("ssh", `(: </dev/tty) 2>/dev/null && exit 1
[ "$SSH_ASKPASS_REQUIRE" = never ] && exec sh -c "git ${2#git-}"`)
	w.env = append(w.env, "GIT_SSH_COMMAND="+ssh, "GIT_SSH_VARIANT=simple")
	w.serve()
	w.follow("config", "url: 'git@localhost:"+r.bare+"'")
	w.sourceIs("config", "Ready", commit, commit)
}
