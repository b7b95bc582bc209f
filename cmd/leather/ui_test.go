package main

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"leather/internal/cli/console"
	"leather/internal/serve/wire"
)

var pageLink = regexp.MustCompile(`(http://[\d.:]+)/ui/#token=(\w+)`)

// link waits for a process to print the link to DevTools, and returns its parts.
func (w *workspace) link(p *process) (origin, token string) {
	w.t.Helper()
	w.eventually("the link", func() bool { return pageLink.MatchString(p.log()) })
	m := pageLink.FindStringSubmatch(p.log())
	return m[1], m[2]
}

func (w *workspace) fetchWith(token, url string) (code int, body string) {
	w.t.Helper()
	req, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, url, nil)
	if err != nil {
		w.t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		w.t.Fatal(err)
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, resp.Header.Get("Location") + string(data)
}

func TestUILeadsToTheServersOwnPage(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	if _, stderr, code := w.try("", "ui"); code != 1 || !strings.Contains(stderr, "leather serve") {
		t.Errorf("with no server: exit %d, %s", code, stderr)
	}
	w.write("a/a.agent.md", "---\nname: a\n---\nBefore.\n")
	p := w.serve("-f", "a", "--api", "--api-addr", "127.0.0.1:0")
	w.write("browser", "#!/bin/sh\necho \"$1\" > opening && mv opening opened\n")
	if err := os.Chmod(w.path("browser"), 0o700); err != nil {
		t.Fatal(err)
	}
	w.env = append(w.env, "BROWSER="+w.path("browser"))
	ui := w.spawn("ui", "--open")
	origin, token := w.link(ui)
	if origin != p.url() || strings.Contains(p.log(), token) || !strings.Contains(p.log(), origin+"/ui/") {
		t.Errorf("the link is %s, and the server printed:\n%s", ui.log(), p.log())
	}
	var opened []byte
	w.eventually("the browser", func() bool { opened, _ = os.ReadFile(w.path("opened")); return opened != nil })
	_, led := w.fetchWith("", strings.TrimSpace(string(opened)))
	if strings.Contains(string(opened), token) || !strings.HasPrefix(led, origin+"/ui/#token="+token) || ui.wait() != 0 {
		t.Errorf("the browser was given %s, which led to %s", opened, led)
	}

	w.write("a/a.agent.md", "---\nname: a\n---\nAfter.\n")
	w.shows(`^2 `, "rollout", "history", "agent/a")
	if _, body := w.fetchWith(token,
		origin+wire.Prefix+"/agents/a/diff?from=1&to=2"); !regexp.MustCompile(`\\n- .*Before.*\\n\+ .*After`).MatchString(body) {
		t.Errorf("the diff of two revisions: %s", body)
	}
	remote, own := w.link(w.spawn("ui", "--server", origin, "--token", token))
	if code, body := w.fetchWith(own, remote+wire.Prefix+"/agents/a"); code != http.StatusOK || own == token {
		t.Errorf("through --server: %d %s", code, body)
	}
}

func TestUIOffersThePageForAServerWithNoPort(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	p := w.serve()
	ui := w.spawn("ui")
	origin, token := w.link(ui)
	expect := func(want int, token, path string) {
		t.Helper()
		if code, body := w.fetchWith(token, origin+path); code != want {
			t.Errorf("%s: %d %s, want %d", path, code, body, want)
		}
	}
	expect(http.StatusOK, "", "/ui/")
	expect(http.StatusUnauthorized, "", "/hides")
	expect(http.StatusOK, token, wire.Prefix+"/flow")
	p.stop()
	expect(http.StatusBadGateway, token, wire.Prefix+"/flow")
	w.serve()
	expect(http.StatusOK, token, wire.Prefix+"/flow")
	ui.stop()
}

func TestFollowersFitATerminalAndLeaveAPipeWhole(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "COLUMNS=40", "NO_COLOR=1", "TERM=xterm")
	name := strings.Repeat("long", 12)
	w.write("a/a.agent.md", "---\nname: "+name+"\nschedule: once\n---\nSay 日本語 "+name+".\n")
	pretty := w.atTerminal("serve", "-f", "a", "--pretty", "--stats")
	pretty.press("", "done in")
	w.shows("Succeeded", "get", "runs")
	screens := map[string]string{"serve": pretty.log()}
	for last, args := range map[string][]string{"agent.response": {"attach"}, "\nrun_": {"get", "runs", "-w"}} {
		terminal, piped := w.atTerminal(args...), w.spawn(args...)
		terminal.press("", last, "…")
		screens[args[0]] = terminal.log()
		w.eventually("whole lines in a pipe", func() bool { return strings.Contains(piped.log(), name) })
	}
	banner := regexp.MustCompile(`^(leather|  \w+:) `)
	for command, screen := range screens {
		for line := range strings.SplitSeq(screen, "\r\n") {
			if console.Cells(line) > 40 && !banner.MatchString(line) || strings.Contains(line, "\x1b") {
				t.Errorf("%s printed %q", command, line)
			}
		}
	}
}

func TestAttachSaysSoWhenAnotherServerTakesOver(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("a/a.agent.md", "---\nname: tick\nschedule: once\n---\nFirst.\n")
	p := w.serve("-f", "a")
	attach := w.spawn("attach", "--filter", "agent.response")
	w.eventually("the first answer", func() bool { return strings.Contains(attach.log(), "First.") })
	w.shows("Succeeded", "get", "runs")
	p.kill()
	w.write("a/a.agent.md", "---\nname: tick\nschedule: once\n---\nSecond.\n")
	w.serve("-f", "a")
	w.eventually("the warning and the second answer", func() bool {
		return strings.Contains(attach.log(), "events were missed") && strings.Contains(attach.log(), "Second.")
	})
}
