//go:build peers

// Package pgtest runs a private PostgreSQL for tests.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Password is in every URL, so that a test can look for it where it must not be.
const Password = "pg-s3cret-w0rd"

// Server is a PostgreSQL that listens only on a socket in its own temporary directory.
type Server struct {
	bin, dir, fsync string
	owner           *syscall.Credential
	databases       atomic.Int64
	// running is the shell that supervises the server. It reads the name of a signal from stdin, and sends it.
	running *exec.Cmd
	stdin   io.WriteCloser
}

var (
	shared    *Server
	getShared = sync.OnceValue(func() (err error) {
		shared, err = launch("off")
		return err
	})
)

// URL returns an empty database on a server that the package's tests share, and that does not sync.
func URL(t testing.TB) string {
	t.Helper()
	must(t, getShared())
	name := shared.newDatabase(t)
	t.Cleanup(func() { Exec(t, shared.address("postgres"), `DROP DATABASE `+name+` WITH (FORCE)`) })
	return shared.address(name)
}

// Close removes the shared server, if one was started. Otherwise it goes just after the tests have exited.
func Close() {
	if shared != nil {
		shared.remove()
	}
}

// New starts a server that lasts as long as the test, which may stop it.
func New(t testing.TB) *Server {
	t.Helper()
	s, err := launch("on")
	must(t, err)
	t.Cleanup(s.remove)
	return s
}

// URL returns a new, empty database.
func (s *Server) URL(t testing.TB) string {
	t.Helper()
	return s.address(s.newDatabase(t))
}

func (s *Server) newDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test%d", s.databases.Add(1))
	Exec(t, s.address("postgres"), `CREATE DATABASE `+name)
	return name
}

// Stop shuts the server down, ending its sessions.
func (s *Server) Stop() { s.signal("INT") }

// Crash ends the server at once, so that it must recover.
func (s *Server) Crash() { s.signal("QUIT") }

// Start starts a stopped server, and waits until it answers.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	must(t, s.start())
}

// Exec runs statements in a database.
func Exec(t testing.TB, address, script string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, address)
	must(t, err)
	_, err = conn.Exec(ctx, script)
	closeErr := conn.Close(ctx)
	must(t, errors.Join(err, closeErr))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("PostgreSQL: %v", err)
	}
}

func (s *Server) address(database string) string {
	return fmt.Sprintf("postgres://leather:%s@/%s?host=%s&port=5432", Password, database, url.QueryEscape(s.dir))
}

func findPrograms() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	dirs, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // The pattern is valid.
	if out, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		dirs = append([]string{strings.TrimSpace(string(out))}, dirs...)
	}
	for _, dir := range dirs {
		if _, err := os.Stat(filepath.Join(dir, "initdb")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("initdb is not installed (Debian: postgresql)")
}

func launch(fsync string) (s *Server, err error) {
	s = &Server{fsync: fsync}
	s.bin, err = findPrograms()
	if err != nil {
		return nil, err
	}
	// TMPDIR may be too long for a socket, or closed to the server's user.
	s.dir, err = os.MkdirTemp("/tmp", "pgtest")
	if err != nil {
		return nil, err
	}
	if err := s.create(); err != nil {
		s.remove()
		return nil, err
	}
	if err := s.start(); err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

// dropRoot gives the directory to an ordinary user, as whom the server then runs. PostgreSQL refuses to run as root.
func (s *Server) dropRoot() error {
	u, err := user.Lookup("postgres")
	if err != nil {
		u, err = user.Lookup("nobody")
	}
	if err != nil {
		return err
	}
	uid, err := strconv.Atoi(u.Uid)
	if err != nil {
		return err
	}
	gid, err := strconv.Atoi(u.Gid)
	if err != nil {
		return err
	}
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

func (s *Server) create() error {
	if os.Geteuid() == 0 {
		if err := s.dropRoot(); err != nil {
			return err
		}
	}
	const initdb = `echo "$1" >password &&
		"$0/initdb" -D data -U leather -A password --pwfile password -E UTF8 --locale C --no-sync`
	out, err := s.command(initdb, s.bin, Password).CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return nil
}

func (s *Server) command(script string, args ...string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-c", script}, args...)...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner, Setpgid: true}
	return cmd
}

// superviseScript also stops the server, and removes it, when the tests die and so close its input.
const superviseScript = `"$0/postgres" -D data -k "$1" -p 5432 -c listen_addresses= \
	-c max_connections=300 -c fsync="$2" </dev/null >>log 2>&1 &
read -r signal; kill -"${signal:-QUIT}" $!; wait; [ -n "$signal" ] || rm -rf "$1"`

func (s *Server) start() (err error) {
	cmd := s.command(superviseScript, s.bin, s.dir, s.fsync)
	s.stdin, err = cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.running = cmd
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		conn, err := pgx.Connect(ctx, s.address("postgres"))
		if err == nil {
			return conn.Close(ctx)
		}
		if ctx.Err() != nil {
			log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
			return fmt.Errorf("%w\n%s", err, log)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (s *Server) signal(name string) {
	if s.running != nil {
		_, _ = fmt.Fprintln(s.stdin, name)
		_ = s.running.Wait() // Its status is that of the last test in the script.
		s.running = nil
	}
}

func (s *Server) remove() {
	s.Crash()
	_ = os.RemoveAll(s.dir)
}
