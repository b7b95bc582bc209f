package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A server is the binary under test, serving one workspace against its own model.
type server struct {
	sender
	*trial
	bin       string
	model     *model
	workspace workspace
	// root holds the workspace, and beside it the home directory and the log.
	root string
	pid  int
	stop func()
	// revision counts the edits of the final stage's agent.
	revision int
}

// serve writes a workspace, starts a server on it, and returns once that is healthy.
func (t *trial) serve(w workspace, answer script) (*server, error) {
	s, err := t.newServer(t.bin)
	if err != nil {
		return nil, err
	}
	s.workspace = w
	s.model = startModel(answer)
	t.cleanups = append(t.cleanups, s.model.Close)
	if err := writeFiles(s.path(""), w.files(s.addr(), s.model.URL)); err != nil {
		return nil, err
	}
	return s, s.start()
}

// newServer picks a directory and a port for a server.
func (t *trial) newServer(bin string) (*server, error) {
	root, err := os.MkdirTemp(t.dir, "")
	if err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer free.Close()
	return &server{sender: newSender("http://" + free.Addr().String()), trial: t, bin: bin, root: root}, nil
}

// addr returns the host and port of its API.
func (s *server) addr() string { return strings.TrimPrefix(s.url, "http://") }

// path returns the place of a file in the workspace.
func (s *server) path(name string) string { return filepath.Join(s.root, "workspace", name) }

// command returns a command of the binary that inherits no setting and no proxy.
func (s *server) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.bin, args...)
	cmd.Dir = s.path("")
	cmd.Env = []string{"HOME=" + filepath.Join(s.root, "home"), "PATH=" + os.Getenv("PATH"), "BENCH_SECRET=" + webhookSecret}
	return cmd
}

func (s *server) start() error {
	log, err := os.Create(filepath.Join(s.root, "serve.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	ctx, kill := context.WithCancel(s.ctx)
	cmd := s.command(ctx, "serve", "--config", "config.yaml", "--tannery", "tannery.yaml")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		kill()
		return err
	}
	running, exited := context.WithCancel(context.Background())
	go func() {
		defer exited()
		_ = cmd.Wait() // It only ever ends by a kill, or with a reason in its log.
	}()
	s.pid = cmd.Process.Pid
	s.stop = func() {
		kill()
		<-running.Done()
	}
	s.cleanups = append(s.cleanups, s.stop)

	err = s.until("the server to start", func() bool {
		_, err := s.get("/healthz")
		return err == nil || running.Err() != nil
	})
	if running.Err() != nil {
		text, _ := os.ReadFile(log.Name())
		return fmt.Errorf("the server exited: %s", text[max(0, len(text)-500):])
	}
	return err
}

// leather runs a command on the server's store, and returns its output and the time from start to exit.
func (s *server) leather(args ...string) (string, time.Duration, error) {
	cmd := s.command(s.ctx, append(args, "--config", "config.yaml")...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	began := time.Now()
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("leather %s: %w: %.500s", args[0], err, &stderr)
	}
	return string(out), time.Since(began), err
}

func (s *server) get(path string) (string, error) {
	resp, err := s.client.Get(s.url + path)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("GET %s: %s", path, resp.Status)
	}
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

// metric sums the Prometheus series of a name that have the label, such as `kind="Agent"`, if one is given.
func (s *server) metric(name, label string) (sum float64, err error) {
	text, err := s.get("/metrics/prometheus")
	if err != nil {
		return 0, err
	}
	found := false
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, name+" ") && !strings.HasPrefix(line, name+"{") || !strings.Contains(line, label) {
			continue
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		if err != nil {
			return 0, err
		}
		sum += value
		found = true
	}
	if !found {
		return 0, fmt.Errorf("the server has no metric %s{%s}", name, label)
	}
	return sum, nil
}

// work sends n items, and waits until the runs of every item so far have succeeded.
func (s *server) work(n int) error {
	if _, err := s.flood(s.ctx, n); err != nil {
		return err
	}
	if err := s.until("the items to reach the model", func() bool { return s.model.reached(finalStage) >= s.sent }); err != nil {
		return err
	}
	want := float64(s.sent * s.workspace.depth())
	for {
		if err := s.sleep(100 * time.Millisecond); err != nil {
			return fmt.Errorf("wait for %.0f runs to succeed: %w", want, err)
		}
		done, err := s.metric("leather_runs_total", `outcome="succeeded"`)
		if err != nil || done >= want {
			return err
		}
	}
}
