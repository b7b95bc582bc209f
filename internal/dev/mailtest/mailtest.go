//go:build peers

// Package mailtest runs a private Dovecot and a private SMTP server for tests. Both listen only on loopback.
package mailtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// The one account, on both servers.
const (
	Username = "desk@example.com"
	Password = "mail-s3cret-w0rd"
)

// daemon is a server with a directory and a certificate of its own.
type daemon struct {
	// Implicit and StartTLS are its two addresses.
	Implicit, StartTLS string
	// CAFile has its certificate, which it has signed itself.
	CAFile string

	t     testing.TB
	dir   string
	owner *user.User
	argv  []string
	stop  func()
}

func newDaemon(t testing.TB) *daemon {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "mailtest") //nolint:usetesting // TMPDIR may be too long, or closed to the server's user.
	must(t, err)
	d := &daemon{t: t, dir: dir, Implicit: freeAddress(t), StartTLS: freeAddress(t), stop: func() {}}
	d.CAFile = d.path("cert.pem")
	t.Cleanup(func() {
		d.Stop()
		if t.Failed() {
			t.Logf("%s:\n%s", d.argv[0], d.Log())
		}
		_ = os.RemoveAll(dir)
	})
	d.owner, err = user.Current()
	if os.Geteuid() == 0 {
		d.owner, err = user.Lookup("nobody") // Dovecot keeps no mail as root.
	}
	must(t, err)
	uid, gid := d.ids()
	must(t, os.Chown(dir, uid, gid))
	d.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2",
		"-subj", "/CN=mailtest", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem")
	return d
}

// freeAddress returns a port that is free now. It lies below those that the system hands out, so it stays free across a restart.
func freeAddress(t testing.TB) string {
	t.Helper()
	for {
		port := 20000 + (os.Getpid()*50+int(portsTaken.Add(1)))%10000
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			must(t, listener.Close())
			return listener.Addr().String()
		}
	}
}

var portsTaken atomic.Int32

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func (d *daemon) path(name string) string { return filepath.Join(d.dir, name) }

func (d *daemon) ids() (uid, gid int) {
	uid, _ = strconv.Atoi(d.owner.Uid)
	gid, _ = strconv.Atoi(d.owner.Gid)
	return uid, gid
}

func (d *daemon) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = d.dir, []string{"PATH=/usr/sbin:/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if uid, gid := d.ids(); uid != os.Geteuid() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	return cmd
}

func (d *daemon) run(name string, args ...string) {
	d.t.Helper()
	if out, err := d.command(name, args...).CombinedOutput(); err != nil {
		d.t.Fatalf("%s: %v\n%s", name, err, out)
	}
}

func (d *daemon) write(name, content string) {
	d.t.Helper()
	must(d.t, os.WriteFile(d.path(name), []byte(content), 0o644))
}

// superviseScript kills the server with all its processes when its input closes, as it also does when the tests die.
const superviseScript = `"$@" </dev/null >>log 2>&1 & read -r line; kill -KILL 0`

// Start starts the server, and waits until it listens.
func (d *daemon) Start() {
	d.t.Helper()
	cmd := d.command("sh", append([]string{"-c", superviseScript, "sh"}, d.argv...)...)
	stdin, err := cmd.StdinPipe()
	must(d.t, err)
	must(d.t, cmd.Start())
	d.stop = func() {
		_ = stdin.Close()
		_ = cmd.Wait() // It has killed itself.
		d.await(false)
	}
	d.await(true)
}

// Stop kills the server, which ends its connections without a word.
func (d *daemon) Stop() {
	d.stop()
	d.stop = func() {}
}

func (d *daemon) await(listening bool) {
	d.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for _, address := range []string{d.Implicit, d.StartTLS} {
		for listens(address) != listening {
			if time.Now().After(deadline) {
				d.t.Fatalf("gave up waiting for %s at %s", d.argv[0], address)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// Log returns what the server has logged.
func (d *daemon) Log() string {
	log, _ := os.ReadFile(d.path("log"))
	return string(log)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("mail server: %v", err)
	}
}
