package poll

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"leather/api"
	"leather/internal/base/mailx"
	"leather/internal/base/secret"
)

const (
	commandTimeout  = time.Minute
	downloadTimeout = 5 * time.Minute
)

var (
	// ErrDisconnected means that the connection to a mail server has ended.
	ErrDisconnected = errors.New("lost the connection")
	// ErrLeftOut means that one message cannot be taken. The connection is still good.
	ErrLeftOut = errors.New("stays in the mailbox")
)

// Mailbox is a connection to a folder on an IMAP server. It is for one goroutine.
type Mailbox struct {
	spec   *api.Mailbox
	server *mailx.Server
	conn   net.Conn
	client *imapclient.Client
	idling *imapclient.IdleCommand
	hints  chan struct{}
	// unwatch stops the wait for the end of the context.
	unwatch func() bool
}

// DialMailbox connects and logs in. The connection ends with ctx, or with [Mailbox.Close].
func DialMailbox(ctx context.Context, w *api.Worker, secrets *secret.Resolver) (*Mailbox, error) {
	server, err := mailx.IMAP.Resolve(ctx, w.Spec.IMAP.MailServer, secrets, w.Origin.BaseDir)
	if err != nil {
		return nil, fmt.Errorf("imap.%w", err)
	}
	conn, err := server.Dial(ctx)
	if err != nil {
		return nil, server.Explain(err)
	}
	m := &Mailbox{spec: w.Spec.IMAP, server: server, conn: conn, hints: make(chan struct{}, 1)}
	m.unwatch = context.AfterFunc(ctx, m.hangUp)
	if err := m.logIn(); err != nil {
		m.Close()
		return nil, err
	}
	go func() {
		<-m.client.Closed()
		m.hint()
	}()
	return m, nil
}

func (m *Mailbox) logIn() error {
	options := &imapclient.Options{TLSConfig: m.server.TLS, UnilateralDataHandler: &imapclient.UnilateralDataHandler{
		Mailbox: func(news *imapclient.UnilateralDataMailbox) {
			if news.NumMessages != nil {
				m.hint()
			}
		},
		Expunge: func(uint32) { m.hint() },
	}}
	err := m.within(commandTimeout, func() (err error) {
		if m.server.Security == api.TLSStart {
			m.client, err = imapclient.NewStartTLS(m.conn, options)
			return err
		}
		m.client = imapclient.New(m.conn, options)
		return m.client.WaitGreeting()
	})
	if err != nil {
		return m.server.Explain(err)
	}
	return m.do("log in as "+m.server.Username, func() error { return m.client.Login(m.server.Username, m.server.Password).Wait() })
}

func (m *Mailbox) hint() {
	select {
	case m.hints <- struct{}{}:
	default:
	}
}

func (m *Mailbox) hangUp() { _ = m.conn.Close() }

// Close ends the connection, and waits for what reads from it.
func (m *Mailbox) Close() {
	m.unwatch()
	m.hangUp()
	if m.idling != nil {
		_ = m.idling.Close()
	}
	if m.client != nil {
		_ = m.client.Close()
	}
}

// within hangs up if an exchange takes too long, as the client would wait for a reply for ever.
func (m *Mailbox) within(limit time.Duration, exchange func() error) error {
	watchdog := time.AfterFunc(limit, m.hangUp)
	err := exchange()
	if !watchdog.Stop() {
		return fmt.Errorf("no complete reply within the limit of %s", limit)
	}
	return err
}

// do runs a command, and tells the server's refusal from the loss of the connection.
func (m *Mailbox) do(what string, command func() error) error {
	return m.explain(what, m.within(commandTimeout, command))
}

func (m *Mailbox) explain(what string, err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*imap.Error](err); ok {
		return fmt.Errorf("%s: %s answers: %s", what, m.server.Address(), refusal.Text)
	}
	return fmt.Errorf("%s: %w to %s: %w", what, ErrDisconnected, m.server.Address(), err)
}

// Select wakes the connection and opens the folder, read-only unless messages are to be marked.
// A UID means the same message only for as long as the epoch stays the same.
func (m *Mailbox) Select() (epoch string, err error) {
	if err := m.do("wait for mail", m.stopIdling); err != nil {
		return "", err
	}
	err = m.do("open the mailbox "+m.spec.Mailbox, func() error {
		selected, err := m.client.Select(m.spec.Mailbox, &imap.SelectOptions{ReadOnly: !m.spec.MarkSeen}).Wait()
		if err == nil {
			epoch = digest(m.server.Address(), m.server.Username, m.spec.Mailbox, fmt.Sprint(selected.UIDValidity))
		}
		return err
	})
	return epoch, err
}

// Idle asks the server to tell of changes until the next [Mailbox.Select], if it can.
func (m *Mailbox) Idle() error {
	return m.do("wait for mail", func() (err error) {
		if m.client.Caps().Has(imap.CapIdle) {
			m.idling, err = m.client.Idle()
		}
		return err
	})
}

func (m *Mailbox) stopIdling() error {
	idling := m.idling
	if idling == nil {
		return nil
	}
	m.idling = nil
	if err := idling.Close(); err != nil {
		return err
	}
	return idling.Wait()
}

// Hints tells that a message has come or gone, or that the connection has ended.
func (m *Mailbox) Hints() <-chan struct{} { return m.hints }
