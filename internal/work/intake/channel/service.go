package channel

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/work/outbox/notify"
)

const (
	// maxFileBytes is all that Telegram lets a bot fetch.
	maxFileBytes = 20 << 20
	maxNameRunes = 64
)

// service is Telegram or Slack. Each call reads the Notifier's secrets afresh, so a token that is put right takes effect.
type service interface {
	// listen hands on what arrives until ctx ends or something fails. The service is told only of what r has taken.
	listen(ctx context.Context, r receiver) error
	// download returns the bytes of a file.
	download(ctx context.Context, f attachment) ([]byte, error)
}

// newService returns nil for a service on which nothing arrives.
func newService(n *api.Notifier, secrets *secret.Resolver) service {
	switch n.Spec.Type {
	case "telegram":
		return &telegram{notifier: n, secrets: secrets}
	case "slack":
		return &slackApp{notifier: n, secrets: secrets}
	}
	return nil
}

// receiver takes what a service brings.
type receiver interface {
	// connected says how the connection stands. The zero Health is well.
	connected(ctx context.Context, h Health)
	// message returns nil once the message is stored, or has been found to be unwanted.
	message(ctx context.Context, m message) error
	// press acts on a button. The outcome is zero if its sender is to get no answer.
	press(ctx context.Context, from sender, data string) (outcome, error)
}

// sender is a person on a service. Only the ID is beyond their control.
type sender struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
}

func newSender(id, name string) sender {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return sender{ID: id, Name: clip(strings.Join(words, " "), maxNameRunes)}
}

// String returns what runs and decisions record.
func (s sender) String() string {
	if s.Name == "" {
		return s.ID
	}
	return fmt.Sprintf("%s (%s)", s.Name, s.ID)
}

// message is what a person has sent, and the payload of an item in the inbox.
type message struct {
	// Bot is the id of the bot that got it, since each has its own numbers for messages.
	Bot string `json:"bot"`
	ID  string `json:"id"`
	// In is where its answer goes, and names its conversation.
	In    notify.Address `json:"in"`
	From  sender         `json:"from"`
	Text  string         `json:"text,omitempty"`
	Files []attachment   `json:"files,omitempty"`
	// Album is shared by the messages of photos that were sent together.
	Album string `json:"album,omitempty"`
	// RepliesTo is the id of an earlier message, and Quoted is its text if the service repeats that.
	RepliesTo string `json:"repliesTo,omitempty"`
	Quoted    string `json:"quoted,omitempty"`
	// Overheard marks what was said in a thread without naming the bot. It is for the bot only if the thread is.
	Overheard bool `json:"-"`
}

// attachment is a file that its service still holds.
type attachment struct {
	// Place is a file_id on Telegram, and an address on Slack.
	Place     string `json:"place"`
	Name      string `json:"name"`
	MediaType string `json:"mediaType,omitempty"`
}
