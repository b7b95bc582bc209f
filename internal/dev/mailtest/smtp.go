//go:build peers

package mailtest

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

//go:embed smtp.py
var smtpScript string

// SMTP is aiosmtpd, which takes mail only over TLS and from the one account.
type SMTP struct{ *daemon }

// NewSMTP starts a server that lasts as long as the test.
func NewSMTP(t testing.TB) SMTP {
	t.Helper()
	const python = "/usr/bin/python3"
	if err := exec.Command(python, "-c", "import aiosmtpd").Run(); err != nil {
		t.Fatal("aiosmtpd is not installed (Debian: python3-aiosmtpd)")
	}
	s := SMTP{newDaemon(t)}
	s.argv = []string{python, "smtp.py", portOf(s.Implicit), portOf(s.StartTLS), Username, Password}
	s.write("smtp.py", smtpScript)
	s.Start()
	return s
}

// Defer has the server put off every recipient, until the function that it returns is called.
func (s SMTP) Defer() (accept func()) {
	s.write("busy", "")
	return func() { must(s.t, os.Remove(s.path("busy"))) }
}

// Received returns the messages in order. Each begins with the header Envelope-To, which lists whom it was really sent to.
func (s SMTP) Received() (messages []string) {
	s.t.Helper()
	files, _ := filepath.Glob(s.path("*.eml")) // The pattern is valid.
	for _, file := range files {
		message, err := os.ReadFile(file)
		must(s.t, err)
		messages = append(messages, string(message))
	}
	return messages
}
