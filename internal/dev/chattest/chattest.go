// Package chattest has stand-ins for Telegram, Slack and ntfy, with the phone of a person who uses them.
//
// They follow what the services' client libraries say of them, and refuse the markup and the sizes that those would.
// They have not been compared with the services themselves.
package chattest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Message is one that the bot has sent, as it now stands.
type Message struct {
	ID, Chat, Thread string
	// Text is what a person sees, and Markup is the HTML or the blocks that it came as, if any.
	Text, Markup string
	Buttons      []Button
}

// Button has the data or the link that its press sends.
type Button struct{ Label, Data string }

// Data returns that of the button with a label, or "".
func (m Message) Data(label string) string {
	for _, b := range m.Buttons {
		if b.Label == label {
			return b.Data
		}
	}
	return ""
}

// Incoming is what a person sends. Without a chat, it is a direct message.
type Incoming struct {
	From, Chat, Thread, Text string
	// RepliesTo and Album are Telegram's.
	RepliesTo, Album string
	File             *File
}

// File is an attachment.
type File struct {
	Name, MediaType string
	Content         []byte
	// Photo sends it as Telegram's photos are sent, with no name and in several sizes.
	Photo bool
}

// service is what the stand-ins have in common.
type service struct {
	mu       sync.Mutex
	messages []Message
	// notices are what only the one who pressed a button sees.
	notices []string
	// incidents are what no bot should have caused, such as the fetching of a link.
	incidents []string
	// limited holds the methods that answer with a rate limit.
	limited     []string
	tokenIsBad  bool
	markupIsBad bool
}

// Messages returns what the bot has sent, the oldest first.
func (s *service) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Notices returns the answers to presses.
func (s *service) Notices() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.notices)
}

// Incidents returns each link that was fetched, each mention that was made, and each markup that was refused as malformed.
func (s *service) Incidents() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.incidents)
}

// Limit makes these methods, and no others, answer with a rate limit of one second.
func (s *service) Limit(methods ...string) { s.change(func() { s.limited = methods }) }

// RejectToken makes every token a wrong one, or undoes that.
func (s *service) RejectToken(reject bool) { s.change(func() { s.tokenIsBad = reject }) }

// RefuseMarkup makes all styled text malformed, or undoes that.
func (s *service) RefuseMarkup(refuse bool) { s.change(func() { s.markupIsBad = refuse }) }

func (s *service) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

func (s *service) find(chat, id string) int {
	return slices.IndexFunc(s.messages, func(m Message) bool { return m.Chat == chat && m.ID == id })
}

func (s *service) noteFetch(content string) {
	if strings.Contains(content, "://") {
		s.incidents = append(s.incidents, "fetched a link in: "+content)
	}
}

// object is a JSON object.
type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // The caller may have gone.
}
