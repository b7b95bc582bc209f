package chattest

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// Ntfy takes text that is posted to any topic. The data of its buttons are their links.
type Ntfy struct{ service }

// ServeHTTP implements [http.Handler].
func (n *Ntfy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(r.Body)
	var actions []struct{ Action, Label, URL string }
	if header := r.Header.Get("Actions"); header != "" && err == nil {
		err = json.Unmarshal([]byte(header), &actions)
	}
	m := Message{Chat: strings.TrimPrefix(r.URL.Path, "/"), Text: string(text)}
	for _, a := range actions {
		if a.Action == "http" && a.Label != "" && strings.HasPrefix(a.URL, "http") {
			m.Buttons = append(m.Buttons, Button{a.Label, a.URL})
		}
	}
	if err != nil || len(actions) > 3 || len(m.Buttons) < len(actions) {
		writeJSON(w, http.StatusBadRequest, object{"code": 40018, "error": "invalid request: actions invalid"})
		return
	}
	if len(text) >= 4096 {
		m.Text = "You received a file: attachment.txt"
	}
	n.change(func() { n.messages = append(n.messages, m) })
	writeJSON(w, http.StatusOK, object{"event": "message", "topic": m.Chat, "message": m.Text})
}
