package realmodel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// startTimeout bounds a server's start. It is long because it only ever runs out on a failure.
const startTimeout = 2 * time.Minute

// client talks to the servers directly, whatever proxy the environment names.
var client = &http.Client{Transport: &http.Transport{}}

// A Server is a running llama.cpp or Ollama. It computes on one thread, because
// its threads spin while they wait for each other, and so crawl on a busy machine.
type Server struct {
	// URL is the endpoint to give a Model.
	URL string

	ollama bool
	// thin says that llama.cpp runs one of the thin models.
	thin bool
	port string
	// home is the server's home directory, and holds its log.
	home   string
	env    []string
	cmd    *exec.Cmd
	exited chan struct{}
}

// StartOllama starts Ollama with every [Model], and with further variables such as OLLAMA_CONTEXT_LENGTH=8192.
func (in Install) StartOllama(ctx context.Context, env ...string) (*Server, error) {
	s, err := newServer()
	if err != nil {
		return nil, err
	}
	s.ollama = true
	s.env = append(s.env, "OLLAMA_HOST="+s.URL, "OLLAMA_MODELS="+in.path("models", "ollama"))
	s.env = append(s.env, "OLLAMA_NOPRUNE=1", "OLLAMA_NO_CLOUD=1")
	// On a CPU, Ollama reads a long prompt twice as fast without flash attention.
	s.env = append(s.env, "OLLAMA_FLASH_ATTENTION=0")
	s.env = append(s.env, env...)
	if err := s.start(ctx, "/api/version", in.path("ollama", "bin", "ollama"), "serve"); err != nil {
		return nil, err
	}
	return s, nil
}

// StartLlamaCPP starts llama.cpp with a context of [Window], which its four
// default slots share. A template that is not empty replaces the model's.
func (in Install) StartLlamaCPP(ctx context.Context, model Model, template string) (*Server, error) {
	s, err := newServer()
	if err != nil {
		return nil, err
	}
	s.thin = model != Whole
	s.env = append(s.env, "MKL_NUM_THREADS=1")
	args := []string{"--host", "127.0.0.1", "--port", s.port, "--threads", "1", "--ctx-size", strconv.Itoa(Window)}
	args = append(args, "--jinja", "--model", in.gguf(model), "--alias", string(model))
	if template == "" && model != NoTools {
		template = jinjaTemplate
	}
	if template != "" {
		args = append(args, "--chat-template", template)
	}
	if err := s.start(ctx, "/health", in.path("llama.cpp", "bin", "llama-server"), args...); err != nil {
		return nil, err
	}
	return s, nil
}

// newServer picks a port and makes a home directory.
func newServer() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	home, err := os.MkdirTemp("", "realmodel-")
	if err != nil {
		return nil, err
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	return &Server{URL: "http://127.0.0.1:" + port, port: port, home: home, env: []string{"HOME=" + home}}, nil
}

// start runs a program, and returns once it answers at healthPath. After a failure nothing is left to close.
func (s *Server) start(ctx context.Context, healthPath, program string, args ...string) error {
	log, err := os.Create(filepath.Join(s.home, "log"))
	if err != nil {
		removeErr := os.RemoveAll(s.home)
		return errors.Join(err, removeErr)
	}
	defer log.Close()
	s.cmd = exec.Command(program, args...)
	s.cmd.Env = s.env
	s.cmd.Stdout = log
	s.cmd.Stderr = log
	if err := s.cmd.Start(); err != nil {
		removeErr := os.RemoveAll(s.home)
		return errors.Join(err, removeErr)
	}
	s.exited = make(chan struct{})
	go func() {
		defer close(s.exited)
		_ = s.cmd.Wait() // It ends by a signal, or with a reason in its log.
	}()
	if err := s.awaitHealth(ctx, healthPath); err != nil {
		defer s.Close()
		return fmt.Errorf("start %s: %w\n%s", filepath.Base(program), err, s.Log())
	}
	return nil
}

func (s *Server) awaitHealth(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !s.answers(ctx, path) {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-s.exited:
			return errors.New("it exited")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Server) answers(ctx context.Context, path string) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+path, nil)
	if err != nil {
		return false
	}
	resp, err := client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// Log returns the end of what the server has printed.
func (s *Server) Log() string {
	text, _ := os.ReadFile(filepath.Join(s.home, "log"))
	return string(text[max(0, len(text)-3000):])
}

// Close stops the server. It asks first, so that Ollama stops the processes that run its models.
func (s *Server) Close() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-s.exited:
	case <-time.After(10 * time.Second):
		_ = s.cmd.Process.Kill()
		<-s.exited
	}
	_ = os.RemoveAll(s.home)
}

// IsOllama reports whether the server is Ollama, and not llama.cpp.
func (s *Server) IsOllama() bool { return s.ollama }
