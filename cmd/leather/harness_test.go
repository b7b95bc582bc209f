package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"leather/internal/dev/modeltest"
	"leather/store"
)

// patience bounds every wait. It is long because it only ever runs out on a failure.
const patience = 60 * time.Second

// workspace is a directory in which the real binary runs, against a scripted model.
type workspace struct {
	t     testing.TB
	dir   string
	model *modeltest.Server
	// env is the whole environment of each command.
	env []string
	// store is a PostgreSQL URL, or empty.
	store string
}

// newStore returns each workspace's and story's store setting. With the build
// tag peers, LEATHER_TEST_STORE=postgres makes it a new database.
var newStore = func(testing.TB) string { return "" }

func newWorkspace(t testing.TB) *workspace {
	t.Helper()
	w := &workspace{t: t, dir: t.TempDir(), model: modeltest.New(t)}
	w.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.path("home"), "LEATHER_STATE_DIR=" + w.path("state"),
		"LEATHER_LLM_ENDPOINT=" + w.model.URL, "LEATHER_MODEL=test", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}
	w.useStore(newStore(t))
	// A git that a killed server had started may still be writing.
	t.Cleanup(func() { poll(func() bool { return os.RemoveAll(w.dir) == nil }) })
	return w
}

// useStore puts the commands that follow on a PostgreSQL database or, with "", on SQLite.
func (w *workspace) useStore(url string) {
	w.env = slices.DeleteFunc(w.env, func(pair string) bool { return strings.HasPrefix(pair, "LEATHER_STORE=") })
	w.store = url
	if url != "" {
		w.env = append(w.env, "LEATHER_STORE="+url)
	}
}

// location returns where the commands' store is.
func (w *workspace) location() store.Location {
	return store.Location{Dir: w.path("state"), URL: w.store}
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

// write saves a file as editors do, by renaming it into place.
func (w *workspace) write(name, content string) {
	w.t.Helper()
	temporary := w.path(".saving")
	must(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	must(w.t, os.WriteFile(temporary, []byte(content), 0o600))
	must(w.t, os.Rename(temporary, w.path(name)))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *workspace) command(args ...string) *exec.Cmd {
	cmd := exec.Command("leather", args...)
	cmd.Dir, cmd.Env = w.dir, w.env
	return cmd
}

// try runs leather with input, and returns what it printed and its exit code.
func (w *workspace) try(stdin string, args ...string) (stdout, stderr string, code int) {
	w.t.Helper()
	var out, errOut bytes.Buffer
	cmd := w.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errOut
	began := time.Now()
	if err := cmd.Run(); err != nil && cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	// Only a write that took this long can have been answered before it had taken effect.
	if time.Since(began) >= settleTimeout && cmd.ProcessState.Success() && len(args) > 0 && slices.Contains(settling, args[0]) {
		w.settle()
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// pipe runs leather with input, which must succeed, and returns its stdout.
func (w *workspace) pipe(stdin string, args ...string) string {
	w.t.Helper()
	stdout, stderr, code := w.try(stdin, args...)
	if code != 0 {
		w.t.Fatalf("leather %s: exit %d\n%s%s", strings.Join(args, " "), code, stdout, stderr)
	}
	return stdout
}

func (w *workspace) run(args ...string) string {
	w.t.Helper()
	return w.pipe("", args...)
}

// ingest hands text to a curing.
func (w *workspace) ingest(curing, text string) {
	w.t.Helper()
	w.pipe(text, "ingest", "--kind", "note", "--curing", curing)
}

// eventually waits until done says so.
func (w *workspace) eventually(what string, done func() bool) {
	w.t.Helper()
	if !poll(done) {
		w.t.Fatalf("gave up waiting for %s", what)
	}
}

func poll(done func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; !done(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// shows waits until a command's stdout matches a pattern.
func (w *workspace) shows(pattern string, args ...string) {
	w.t.Helper()
	re, stdout, stderr := regexp.MustCompile("(?m)"+pattern), "", ""
	if !poll(func() bool { stdout, stderr, _ = w.try("", args...); return re.MatchString(stdout) }) {
		w.t.Fatalf("leather %s never showed %q; last:\n%s%s", strings.Join(args, " "), pattern, stdout, stderr)
	}
}

// items returns what "leather get ... -o json" lists.
func items[T any](w *workspace, args ...string) []T {
	w.t.Helper()
	var list struct{ Items []T }
	if err := json.Unmarshal([]byte(w.run(append([]string{"get", "-o", "json"}, args...)...)), &list); err != nil {
		w.t.Fatal(err)
	}
	return list.Items
}

// process is a running leather serve. It is killed when the test ends, and its log is shown if that failed.
type process struct {
	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
	mu     sync.Mutex
	output strings.Builder
}

// serve starts a server and returns once it answers. For a port, pass --api --api-addr 127.0.0.1:0 and ask url.
func (w *workspace) serve(args ...string) *process {
	w.t.Helper()
	p := w.spawn(append([]string{"serve"}, args...)...)
	w.eventually("the server to start", func() bool {
		gone := p.hasExited()
		if strings.Contains(p.log(), "msg=serving") {
			return true
		}
		if gone {
			w.t.Fatal("the server exited")
		}
		return false
	})
	return p
}

// spawn starts a command and does not wait for anything.
func (w *workspace) spawn(args ...string) *process {
	w.t.Helper()
	p := &process{t: w.t, cmd: w.command(args...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = p, p, time.Second
	if err := p.cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // wait reports the code
	}()
	w.t.Cleanup(func() {
		p.kill()
		if w.t.Failed() || strings.Contains(p.log(), "DATA RACE") {
			w.t.Errorf("leather %s:\n%s", strings.Join(args, " "), p.log())
		}
	})
	return p
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// log returns all that it has printed, on both streams.
func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// url returns the address of its first TCP listener.
func (p *process) url() string {
	p.t.Helper()
	m := regexp.MustCompile(`listening" .*addr=(\S+)`).FindStringSubmatch(p.log())
	if m == nil {
		p.t.Fatal("the server listens on no port")
	}
	return "http://" + m[1]
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// wait returns its exit code.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatal("the process did not exit")
	}
	return p.cmd.ProcessState.ExitCode()
}

// stop sends SIGTERM and expects an orderly exit.
func (p *process) stop() {
	p.t.Helper()
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	if code := p.wait(); code != 0 {
		p.t.Fatalf("exit %d after SIGTERM", code)
	}
}

// kill sends SIGKILL.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}
