package notify

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	gomail "github.com/wneessen/go-mail"

	"leather/api"
	"leather/internal/base/mailx"
	"leather/internal/base/secret"
)

// smtpTimeout is long, as a server may scan a mail before it accepts it, and giving up early sends it twice.
const smtpTimeout = 2 * time.Minute

// smtpServer returns the server of an email Notifier, or says what that lacks.
func smtpServer(ctx context.Context, n *api.Notifier, secrets *secret.Resolver) (*mailx.Server, error) {
	if n.Spec.SMTP == nil || n.Spec.From == "" || n.Spec.To == "" && !n.Spec.Reply {
		return nil, errors.New("type email needs smtp, from, and either to or reply: true")
	}
	server, err := mailx.SMTP.Resolve(ctx, *n.Spec.SMTP, secrets, n.Origin.BaseDir)
	if err != nil {
		return nil, fmt.Errorf("smtp.%w", err)
	}
	return server, nil
}

// submit hands a mail to the server. Only a refusal of the mail itself is permanent: a login may be put right.
func submit(ctx context.Context, server *mailx.Server, message *gomail.Msg) *Error {
	conn, err := server.Dial(ctx)
	if err != nil {
		return &Error{message: server.Explain(err).Error()}
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	client, err := newSMTPClient(server, conn)
	if err != nil {
		return &Error{message: err.Error()}
	}
	if err := client.DialWithContext(ctx); err != nil {
		return &Error{message: server.Explain(err).Error()}
	}
	defer client.Close()
	err = client.Send(message)
	if message.IsDelivered() {
		return nil
	}
	refusal, ok := errors.AsType[*gomail.SendError](err)
	const loginRequired = 530
	permanent := ok && refusal.ErrorCode() >= 500 && refusal.ErrorCode() != loginRequired
	return &Error{Permanent: permanent, message: fmt.Sprint(err)}
}

func newSMTPClient(server *mailx.Server, conn net.Conn) (*gomail.Client, error) {
	startTLS := gomail.NoTLS
	if server.Security == api.TLSStart {
		startTLS = gomail.TLSMandatory
	}
	options := []gomail.Option{
		gomail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return conn, nil }),
		gomail.WithTLSPolicy(startTLS), gomail.WithTLSConfig(server.TLS), gomail.WithTimeout(smtpTimeout), gomail.WithoutNoop(),
	}
	if server.Username != "" {
		options = append(options, gomail.WithUsername(server.Username), gomail.WithPassword(server.Password),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlain, gomail.SMTPAuthLogin))
	}
	return gomail.NewClient(server.Host, options...)
}
