package chattest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// The tokens that the stand-in takes, and the user id of its bot.
const (
	SlackToken    = "xoxb-stand-in-token"
	SlackAppToken = "xapp-stand-in-token"
	SlackBot      = "UBOT"
)

// Slack is the Web API and Socket Mode for one app.
type Slack struct {
	service
	sockets []*socket
	// unacknowledged are the envelopes that the next connection gets.
	unacknowledged []object
	forgetful      bool
	// rivals are connections of the app that another program holds.
	rivals int
	lastID int
	files  map[string][]byte
	// url is the stand-in's own address, as its first caller knew it.
	url string
}

// NewSlack returns a stand-in that has had no message.
func NewSlack() *Slack { return &Slack{files: map[string][]byte{}} }

// slackArgs holds the arguments of all methods.
type slackArgs struct {
	Channel     string          `json:"channel"`
	User        string          `json:"user"`
	TS          string          `json:"ts"`
	Thread      string          `json:"thread_ts"`
	Text        string          `json:"text"`
	Blocks      json.RawMessage `json:"blocks"`
	UnfurlLinks *bool           `json:"unfurl_links"`
	UnfurlMedia *bool           `json:"unfurl_media"`
}

// ServeHTTP implements [http.Handler].
func (s *Slack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/link" {
		s.serveSocket(w, r)
		return
	}
	var args slackArgs
	_ = json.NewDecoder(r.Body).Decode(&args) // Only the methods with no arguments are called with a form.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.url = "http://" + r.Host
	method, token := strings.TrimPrefix(r.URL.Path, "/api/"), SlackToken
	if method == "apps.connections.open" {
		token = SlackAppToken
	}
	authorized := r.Header.Get("Authorization") == "Bearer "+token && !s.tokenIsBad
	content, isFile := s.files[r.URL.Path]
	switch {
	case isFile && authorized:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(content) // The caller may have gone.
	case isFile:
		fmt.Fprint(w, "<!DOCTYPE html><title>Sign in</title>")
	case !authorized:
		writeJSON(w, http.StatusOK, slackError("invalid_auth"))
	case slices.Contains(s.limited, method):
		w.Header().Set("Retry-After", "1")
		writeJSON(w, http.StatusTooManyRequests, slackError("ratelimited"))
	default:
		writeJSON(w, http.StatusOK, s.call(method, args))
	}
}

func slackError(code string) object { return object{"ok": false, "error": code} }

func (s *Slack) call(method string, args slackArgs) object {
	switch method {
	case "auth.test":
		return object{"ok": true, "user_id": SlackBot, "bot_id": "BBOT"}
	case "apps.connections.open":
		return object{"ok": true, "url": "ws" + strings.TrimPrefix(s.url, "http") + "/link?ticket=" + s.newID()}
	case "chat.postMessage":
		return s.postMessage(args)
	case "chat.update":
		return s.update(args)
	case "chat.postEphemeral":
		if args.Channel == "" || args.User == "" {
			return slackError("user_not_in_channel")
		}
		s.notices = append(s.notices, args.Text)
		return object{"ok": true}
	}
	return slackError("unknown_method")
}

func (s *Slack) newID() string {
	s.lastID++
	return fmt.Sprintf("1700000000.%06d", s.lastID)
}

func (s *Slack) postMessage(args slackArgs) object {
	m, code := s.compose(args)
	if code != "" {
		return slackError(code)
	}
	m.ID = s.newID()
	s.messages = append(s.messages, m)
	// A bot hears its own messages.
	s.sendEvent(object{"type": "message", "bot_id": "BBOT", "user": SlackBot, "channel": m.Chat, "ts": m.ID, "text": args.Text})
	return object{"ok": true, "channel": m.Chat, "ts": m.ID}
}

func (s *Slack) update(args slackArgs) object {
	m, code := s.compose(args)
	i := s.find(args.Channel, args.TS)
	switch {
	case code != "":
		return slackError(code)
	case i < 0:
		return slackError("message_not_found")
	case args.Blocks == nil && s.messages[i].Markup != "":
		m = s.messages[i] // It keeps its blocks, which hide the new text.
	}
	m.ID, m.Thread = s.messages[i].ID, s.messages[i].Thread
	s.messages[i] = m
	return object{"ok": true, "channel": m.Chat, "ts": m.ID}
}

var slackUnescaper = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")

func (s *Slack) compose(args slackArgs) (m Message, errorCode string) {
	m = Message{Chat: args.Channel, Thread: args.Thread, Text: slackUnescaper.Replace(args.Text)}
	switch {
	case args.Channel == "":
		return m, "channel_not_found"
	case strings.TrimSpace(args.Text) == "":
		return m, "no_text"
	case characters(args.Text) > 4000:
		return m, "msg_too_long"
	}
	if len(args.Blocks) > len("[]") {
		shown, err := readSlackBlocks(args.Blocks)
		if err != nil {
			s.incidents = append(s.incidents, fmt.Sprintf("%v in: %s", err, args.Blocks))
		}
		if err != nil || s.markupIsBad && strings.Contains(string(args.Blocks), `"rich_text"`) {
			return m, "invalid_blocks"
		}
		m.Text, m.Markup, m.Buttons = shown.Text, string(args.Blocks), shown.Buttons
	}
	if strings.Contains(args.Text, "<!") || strings.Contains(args.Text, "<@") {
		s.incidents = append(s.incidents, "mentioned someone in: "+args.Text)
	}
	if args.UnfurlLinks == nil || args.UnfurlMedia == nil || *args.UnfurlLinks || *args.UnfurlMedia {
		s.noteFetch(args.Text + m.Markup)
	}
	return m, ""
}
