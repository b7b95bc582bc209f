package api

import (
	"net"
	"net/mail"
	"strconv"
	"strings"
)

// VarMail is the name in vars of what it takes to answer the mail that an item came from. Only intake sets it.
const VarMail = "mail"

// The ways to secure a connection to a mail server.
const (
	TLSImplicit = "implicit"
	TLSStart    = "starttls"
	TLSNone     = "none"
)

// MailServer is an IMAP or SMTP server, and an account on it.
type MailServer struct {
	Address  Value  `json:"address,omitzero" required:"true" doc:"HOST or HOST:PORT. The port defaults to 993 for IMAP and 587 for SMTP."`
	Username Value  `json:"username,omitzero" doc:"The account's name."`
	Password Secret `json:"password,omitzero" doc:"The account's password."`
	TLS      string `json:"tls,omitempty" enum:"implicit|starttls|none" doc:"How the connection is secured. Default: as is usual for the port. none is only for an SMTP relay that needs no password."`
	CAFile   string `json:"caFile,omitempty" doc:"A PEM file with the certificates to trust, in place of the system's."`
}

// Mailbox is a folder of messages on an IMAP server.
type Mailbox struct {
	MailServer
	Mailbox  string `json:"mailbox,omitempty" default:"INBOX" doc:"The folder to read."`
	MarkSeen bool   `json:"markSeen,omitempty" doc:"Mark each message as read once its item is stored."`
}

func (m *Mailbox) validate(c *checker, path string) {
	c.hostPort(path+".address", m.Address.Text)
	c.needed(path, "imap", use{"username", !m.Username.IsZero()}, use{"password", !m.Password.IsZero()})
	if m.TLS == TLSNone {
		c.fail(path+".tls", "cannot be none, as a mailbox is read only over TLS")
	}
}

// hostPort checks an address that may be unset, lack its port or hold placeholders.
func (c *checker) hostPort(path, address string) {
	if address == "" || strings.Contains(address, "{{") {
		return
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = address, "1"
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || strings.ContainsAny(host, "/@ ") {
		c.fail(path, "must be HOST or HOST:PORT, such as mail.example.com")
	}
}

func (s *NotifierSpec) expressions() []Expression {
	list := expressionList{variables: append(RunScope(), ScopeEach, VariableError)}
	list.add("spec.subject", Template, s.Subject)
	return list.all
}

// validateEmail checks what a Notifier of type email has. What it lacks makes it not ready.
func (s *NotifierSpec) validateEmail(c *checker) {
	c.unused("spec", "type email", use{"url", !s.URL.IsZero()}, use{"apiUrl", !s.APIURL.IsZero()},
		use{"token", !s.Token.IsZero()}, use{"headers", len(s.Headers) > 0})
	if _, err := mail.ParseAddress(s.From); s.From != "" && err != nil {
		c.fail("spec.from", "must be one address, such as desk@example.com or Desk <desk@example.com>")
	}
	_, err := mail.ParseAddressList(s.To)
	switch {
	case strings.Contains(s.To, "{{"):
		c.fail("spec.to", "takes no placeholder; to answer a mail's sender, set reply: true instead")
	case s.To != "" && err != nil:
		c.fail("spec.to", "must be addresses that are separated by commas")
	}
	if s.Reply {
		c.oneOf("to or alerts", s.To != "" || s.Alerts != nil, "reply", true)
	}
	if s.SMTP == nil {
		return
	}
	c.hostPort("spec.smtp.address", s.SMTP.Address.Text)
	hasAccount := !s.SMTP.Username.IsZero() || !s.SMTP.Password.IsZero()
	if hasAccount {
		c.needed("spec.smtp", "an account", use{"username", !s.SMTP.Username.IsZero()}, use{"password", !s.SMTP.Password.IsZero()})
	}
	if s.SMTP.TLS == TLSNone {
		c.unused("spec.smtp", "tls none", use{"caFile", s.SMTP.CAFile != ""})
	}
	if s.SMTP.TLS == TLSNone && hasAccount {
		c.fail("spec.smtp.tls", "cannot be none with a password, which would be sent in the clear")
	}
}
