package chattest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// pingPeriod is well within the 30 seconds after which the client library gives a silent connection up.
const pingPeriod = 5 * time.Second

type socket = websocket.Conn

func (s *Slack) serveSocket(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	var pinging sync.WaitGroup
	closed := make(chan struct{})
	pinging.Go(func() { ping(conn, closed) })
	s.change(func() { s.greet(conn) })
	for {
		var ack struct {
			ID string `json:"envelope_id"`
		}
		if conn.ReadJSON(&ack) != nil {
			break
		}
		acknowledged := func(envelope object) bool { return envelope["envelope_id"] == ack.ID && !s.forgetful }
		s.change(func() { s.unacknowledged = slices.DeleteFunc(s.unacknowledged, acknowledged) })
	}
	s.change(func() { s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == conn }) })
	close(closed)
	pinging.Wait()
	_ = conn.Close()
}

func ping(conn *socket, closed <-chan struct{}) {
	for conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(pingPeriod)) == nil {
		select {
		case <-time.After(pingPeriod):
		case <-closed:
			return
		}
	}
}

// greet ignores a write that fails, as the connection's reader then ends it.
func (s *Slack) greet(conn *socket) {
	s.sockets = append(s.sockets, conn)
	_ = conn.WriteJSON(object{"type": "hello", "num_connections": len(s.sockets) + s.rivals})
	for _, envelope := range s.unacknowledged {
		_ = conn.WriteJSON(envelope)
	}
}

// send gives an envelope to the newest connection.
func (s *Slack) send(kind string, payload object) {
	envelope := object{"type": kind, "envelope_id": "envelope-" + s.newID(), "payload": payload}
	s.unacknowledged = append(s.unacknowledged, envelope)
	if len(s.sockets) > 0 {
		_ = s.sockets[len(s.sockets)-1].WriteJSON(envelope) // The next connection gets it.
	}
}

func (s *Slack) sendEvent(event object) {
	s.send("events_api", object{"type": "event_callback", "event_id": "Ev" + s.newID(), "event": event})
}

// Say sends a message from a person, and returns its id. Its text is as Slack passes it on, with <@UBOT> for a mention.
// A mention in a channel comes twice, as a message and as an app_mention.
func (s *Slack) Say(in Incoming) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, chat := s.newID(), cmp.Or(in.Chat, "D"+in.From)
	event := func(kind string) object {
		e := object{"type": kind, "user": in.From, "channel": chat, "ts": id, "text": in.Text}
		if in.Thread != "" {
			e["thread_ts"] = in.Thread
		}
		if in.File != nil {
			s.files["/files/"+id] = in.File.Content
			e["subtype"] = "file_share"
			e["files"] = []object{{"name": in.File.Name, "mimetype": in.File.MediaType, "url_private": s.url + "/files/" + id}}
		}
		return e
	}
	message := event("message")
	message["channel_type"] = "channel"
	if in.Chat == "" {
		message["channel_type"] = "im"
	}
	s.sendEvent(message)
	if in.Chat != "" && strings.Contains(in.Text, "<@"+SlackBot+">") {
		s.sendEvent(event("app_mention"))
	}
	return id
}

// Command sends a slash command from a person's direct message.
func (s *Slack) Command(from, command string) {
	s.change(func() {
		s.send("slash_commands", object{
			"command": command, "text": "", "user_id": from, "user_name": "user" + from, "channel_id": "D" + from,
			"trigger_id": s.newID(), "is_enterprise_install": "false",
		})
	})
}

// Press sends any data as the press of a button under a message.
func (s *Slack) Press(from string, under Message, data string) {
	s.change(func() {
		s.send("interactive", object{
			"type": "block_actions", "user": object{"id": from, "username": "user" + from}, "channel": object{"id": under.Chat},
			"message": object{"ts": under.ID, "thread_ts": under.Thread},
			"actions": []object{{"type": "button", "block_id": "b", "action_id": data, "value": data}},
		})
	})
}

// Disconnect asks each connection to make way for a new one.
func (s *Slack) Disconnect() {
	s.change(func() {
		for _, conn := range s.sockets {
			_ = conn.WriteJSON(object{"type": "disconnect", "reason": "refresh_requested"}) // It has gone already.
		}
		s.sockets = nil
	})
}

// SetRivals says how many connections of the app other programs hold.
func (s *Slack) SetRivals(n int) { s.change(func() { s.rivals = n }) }

// Unconfirmed counts the envelopes that the next connection would get.
func (s *Slack) Unconfirmed() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.unacknowledged)
}

// LoseConfirmations keeps the envelopes that are acknowledged, as if the app had died just before, or undoes that.
func (s *Slack) LoseConfirmations(lose bool) { s.change(func() { s.forgetful = lose }) }
