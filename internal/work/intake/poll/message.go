package poll

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/mail"
	"strings"

	"github.com/emersion/go-imap/v2"

	"leather/internal/agent/document"
)

const mailType = "message/rfc822"

// identifyingFields are the headers that a message keeps when it gets another UID or moves to another server.
var identifyingFields = []string{"Message-ID", "Date", "From", "To", "Subject"}

// Message is a mail in a mailbox, as far as it is known without downloading it.
type Message struct {
	UID  imap.UID
	size int64
	// header has its identifying fields, and identity is their digest.
	header   []byte
	identity string
}

func newMessage(uid imap.UID, size int64, header []byte) Message {
	// With no id to go by, the size tells apart what a device has sent within one second.
	parts := []string{string(header), fmt.Sprint(size)}
	parsed, err := mail.ReadMessage(bytes.NewReader(header))
	if err == nil && parsed.Header.Get("Message-ID") != "" {
		parts = nil
		for _, name := range identifyingFields {
			parts = append(parts, strings.Join(strings.Fields(parsed.Header.Get(name)), " "))
		}
	}
	return Message{UID: uid, size: size, identity: "mail/" + digest(parts...), header: header}
}

// String helps a person to find the message.
func (m Message) String() string {
	fields := document.Fields(document.File{MediaType: mailType, Content: m.header})
	return fmt.Sprintf("the message %.80q from %.80q (UID %d)", fields["subject"], fields["from"], m.UID)
}

// Skipped returns the item that makes the message part of a baseline, for which its headers are enough.
func (m Message) Skipped() Item { return Item{Key: m.identity} }

// item returns the message as an item. Its key covers the body, since some senders give all their mail one id.
func (m Message) item(raw []byte, mailbox string) Item {
	details := map[string]string{"mailbox": mailbox}
	_, body, _ := bytes.Cut(raw, []byte("\r\n\r\n"))
	key := fmt.Sprintf("%s/%x", m.identity, sha256.Sum256(body))
	return Item{Key: key, Content: raw, Name: fmt.Sprintf("%d.eml", m.UID), MediaType: mailType, Details: details}
}
