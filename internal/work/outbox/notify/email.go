package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"unicode"

	gomail "github.com/wneessen/go-mail"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/base/secret"
)

// Email is the type of a Notifier that sends through SMTP.
const Email = "email"

const (
	maxSubjectRunes = 200
	// ownMark is in the id of each mail that leather sends, by which it knows that mail, and what refers to it, again.
	ownMark = ".leather@"
)

// ErrWithheld means that a mail was not sent, and must not be.
var ErrWithheld = errors.New("no mail was sent")

// Mail is a message for a Notifier of type email.
type Mail struct {
	Message
	// Subject may be empty, for the default.
	Subject string
	// Thread is that of the mail which led to this one, or nil.
	Thread *document.Thread
	// Key is the same on every attempt, and is part of the Message-ID.
	Key string
}

// SendMail delivers a mail, or returns [ErrWithheld] if that would answer a program.
func SendMail(ctx context.Context, n *api.Notifier, secrets *secret.Resolver, m Mail) error {
	server, err := smtpServer(ctx, n, secrets)
	if err != nil {
		return err
	}
	message, err := m.compose(n.Spec)
	if err != nil {
		return err
	}
	if failure := submit(ctx, server, message); failure != nil {
		failure.message = Email + ": " + secrets.Scrub(failure.message)
		return failure
	}
	return nil
}

// compose writes the mail. Of the text that a model or a sender has written, only the subject is in a header, on one line.
func (m Mail) compose(spec api.NotifierSpec) (*gomail.Msg, error) {
	from, err := mail.ParseAddress(spec.From)
	if err != nil {
		return nil, fmt.Errorf("from: %w", err)
	}
	if err := m.checkForLoop(); err != nil {
		return nil, err
	}
	to, isReply, err := m.recipients(spec)
	if err != nil {
		return nil, err
	}
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	message.FromMailAddress(from)
	message.ToMailAddress(to...)
	message.Subject(subjectLine(cmp.Or(strings.TrimSpace(m.Subject), m.defaultSubject(isReply))))
	message.SetMessageIDWithValue(m.Key + ownMark + from.Address[strings.LastIndex(from.Address, "@")+1:])
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	// Exchange heeds only its own header.
	message.SetGenHeader("X-Auto-Response-Suppress", "OOF, AutoReply")
	if isReply {
		message.SetGenHeader("Auto-Submitted", "auto-replied")
	}
	if isReply && m.Thread.MessageID != "" {
		references := append(slices.Clone(m.Thread.References), m.Thread.MessageID)
		message.SetGenHeader(gomail.HeaderInReplyTo, m.Thread.MessageID)
		message.SetGenHeader(gomail.HeaderReferences, strings.Join(references, " "))
	}
	message.SetBodyString(gomail.TypeTextPlain, strings.ToValidUTF8(m.Text, "\uFFFD"))
	return message, nil
}

// checkForLoop lets no mail follow from one that leather has sent, or from its bounce. That could go on for ever.
func (m Mail) checkForLoop() error {
	if m.Thread == nil || !m.Thread.Automatic {
		return nil
	}
	isOwn := func(id string) bool { return strings.Contains(id, ownMark) }
	if isOwn(m.Thread.MessageID) || slices.ContainsFunc(m.Thread.References, isOwn) {
		return fmt.Errorf("%w about %.80q, which leather has sent or caused itself", ErrWithheld, m.Thread.Subject)
	}
	return nil
}

// recipients returns whom the mail goes to. It is a reply if the one who has written is among them.
func (m Mail) recipients(spec api.NotifierSpec) (to []*mail.Address, isReply bool, err error) {
	switch {
	case !spec.Reply:
		to, err = mail.ParseAddressList(spec.To)
	case m.Thread == nil:
		err = errors.New("it has reply: true, but the item did not come from one mail")
	case m.Thread.ReplyTo == "" && !m.Thread.Automatic:
		err = fmt.Errorf("the mail %.80q has no address to reply to", m.Thread.Subject)
	case !m.Thread.Automatic:
		to, err = mail.ParseAddressList(m.Thread.ReplyTo)
	}
	if err != nil {
		return nil, false, &Error{Permanent: true, message: err.Error()}
	}
	hasWritten := func(a *mail.Address) bool { return strings.EqualFold(a.Address, m.Thread.ReplyTo) }
	isReply = spec.Reply || m.Thread != nil && slices.ContainsFunc(to, hasWritten)
	if isReply && m.Thread.Automatic {
		return nil, false, fmt.Errorf("%w in answer to %.80q, which is automatic: %s", ErrWithheld, m.Thread.Subject, m.Thread.Evidence)
	}
	return to, isReply, nil
}

func (m Mail) defaultSubject(isReply bool) string {
	switch {
	case isReply && strings.HasPrefix(strings.ToLower(m.Thread.Subject), "re:"):
		return m.Thread.Subject
	case isReply:
		return "Re: " + m.Thread.Subject
	}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(m.Text), "\n")
	if m.Agent == "" {
		return firstLine
	}
	return "[" + m.Agent + "] " + firstLine
}

func subjectLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxSubjectRunes {
		return string(line[:maxSubjectRunes-1]) + "…"
	}
	return string(line)
}
