package chattest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

// TelegramToken is the one that the stand-in takes.
const TelegramToken = "4242:stand-in-token"

// Telegram is the Bot API for one bot.
type Telegram struct {
	service
	// updates are those that are not confirmed. changed is closed, and replaced, when one is added or a poll begins.
	updates    []telegramUpdate
	changed    chan struct{}
	lastUpdate int64
	// polls counts the calls of getUpdates. Only the newest may go on waiting.
	polls       int
	allowed     []string
	forgetful   bool
	lastMessage int
	// texts holds what people have said by the message's id, and files their files by file_id.
	texts   map[string]string
	files   map[string][]byte
	presses []string
	typing  int
}

type telegramUpdate struct {
	id      int64
	kind    string
	content object
}

// NewTelegram returns a stand-in that has had no message.
func NewTelegram() *Telegram {
	return &Telegram{changed: make(chan struct{}), lastUpdate: 7_000_000, texts: map[string]string{}, files: map[string][]byte{}}
}

// telegramArgs holds the arguments of all methods. An id may come as a number or as a string.
type telegramArgs struct {
	Offset         int64       `json:"offset"`
	Timeout        int         `json:"timeout"`
	AllowedUpdates []string    `json:"allowed_updates"`
	ChatID         json.Number `json:"chat_id"`
	Thread         json.Number `json:"message_thread_id"`
	MessageID      json.Number `json:"message_id"`
	Text           string      `json:"text"`
	ParseMode      string      `json:"parse_mode"`
	FileID         string      `json:"file_id"`
	PressID        string      `json:"callback_query_id"`
	Preview        struct {
		Disabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
	Keyboard struct {
		Rows [][]struct {
			Text string `json:"text"`
			Data string `json:"callback_data"`
		} `json:"inline_keyboard"`
	} `json:"reply_markup"`
}

// telegramError is a refusal, whose code is also its HTTP status.
type telegramError struct {
	code        int
	description string
}

func badRequest(why string) *telegramError {
	return &telegramError{http.StatusBadRequest, "Bad Request: " + why}
}

// ServeHTTP implements [http.Handler].
func (t *Telegram) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if id, ok := strings.CutPrefix(r.URL.Path, "/file/bot"+TelegramToken+"/files/"); ok {
		t.serveFile(w, id)
		return
	}
	result, refusal := t.call(r)
	if refusal == nil {
		writeJSON(w, http.StatusOK, object{"ok": true, "result": result})
		return
	}
	reply := object{"ok": false, "error_code": refusal.code, "description": refusal.description}
	if refusal.code == http.StatusTooManyRequests {
		reply["parameters"] = object{"retry_after": 1}
	}
	writeJSON(w, refusal.code, reply)
}

func (t *Telegram) serveFile(w http.ResponseWriter, id string) {
	t.mu.Lock()
	content, ok := t.files[id]
	t.mu.Unlock()
	if !ok {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = w.Write(content) // The caller may have gone.
}

func (t *Telegram) call(r *http.Request) (any, *telegramError) {
	var args telegramArgs
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
		return nil, badRequest(err.Error())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	method, authorized := strings.CutPrefix(r.URL.Path, "/bot"+TelegramToken+"/")
	switch {
	case !authorized || t.tokenIsBad:
		return nil, &telegramError{http.StatusUnauthorized, "Unauthorized"}
	case slices.Contains(t.limited, method):
		return nil, &telegramError{http.StatusTooManyRequests, "Too Many Requests: retry after 1"}
	}
	switch method {
	case "getMe":
		return object{"id": 4242, "is_bot": true, "first_name": "leather", "username": "leather_bot"}, nil
	case "getUpdates":
		return t.getUpdates(r, args)
	case "sendMessage":
		return t.sendMessage(args)
	case "editMessageText":
		return t.editMessageText(args)
	case "answerCallbackQuery":
		return t.answerCallbackQuery(args)
	case "getFile":
		return t.getFile(args)
	case "sendChatAction":
		t.typing++
		return true, nil
	}
	return nil, &telegramError{http.StatusNotFound, "Not Found"}
}

// getUpdates gives up the lock while it waits.
func (t *Telegram) getUpdates(r *http.Request, args telegramArgs) (any, *telegramError) {
	t.polls++
	t.wake()
	if args.AllowedUpdates != nil {
		t.allowed = args.AllowedUpdates
	}
	if !t.forgetful {
		t.updates = slices.DeleteFunc(t.updates, func(u telegramUpdate) bool { return u.id < args.Offset })
	}
	poll, timeout := t.polls, time.After(time.Duration(args.Timeout)*time.Second)
	for waiting := true; ; {
		if poll != t.polls {
			const why = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"
			return nil, &telegramError{http.StatusConflict, why}
		}
		if due := t.updatesFrom(args.Offset); len(due) > 0 || !waiting {
			return due, nil
		}
		changed := t.changed
		t.mu.Unlock()
		select {
		case <-changed:
		case <-timeout:
			waiting = false
		case <-r.Context().Done():
			waiting = false
		}
		t.mu.Lock()
	}
}

func (t *Telegram) updatesFrom(offset int64) []object {
	due := []object{}
	for _, u := range t.updates {
		if u.id >= offset && len(due) < 100 {
			due = append(due, object{"update_id": u.id, u.kind: u.content})
		}
	}
	return due
}

func (t *Telegram) wake() {
	close(t.changed)
	t.changed = make(chan struct{})
}

func (t *Telegram) sendMessage(args telegramArgs) (any, *telegramError) {
	m, refusal := t.compose(args)
	if refusal != nil {
		return nil, refusal
	}
	t.lastMessage++
	m.ID = strconv.Itoa(t.lastMessage)
	t.messages = append(t.messages, m)
	return object{"message_id": t.lastMessage, "chat": object{"id": args.ChatID}, "text": m.Text}, nil
}

func (t *Telegram) editMessageText(args telegramArgs) (any, *telegramError) {
	m, refusal := t.compose(args)
	i := t.find(args.ChatID.String(), args.MessageID.String())
	switch {
	case refusal != nil:
		return nil, refusal
	case i < 0:
		return nil, badRequest("message to edit not found")
	case m.Text == t.messages[i].Text && slices.Equal(m.Buttons, t.messages[i].Buttons):
		return nil, badRequest("message is not modified")
	}
	m.ID, m.Thread = t.messages[i].ID, t.messages[i].Thread
	t.messages[i] = m
	return object{"message_id": args.MessageID, "chat": object{"id": args.ChatID}, "text": m.Text}, nil
}

func (t *Telegram) compose(args telegramArgs) (Message, *telegramError) {
	m := Message{Chat: args.ChatID.String(), Thread: args.Thread.String(), Text: args.Text}
	if args.ParseMode != "" {
		var err error
		m.Markup = args.Text
		m.Text, err = readTelegramHTML(args.Text)
		if err != nil {
			t.incidents = append(t.incidents, fmt.Sprintf("%v in: %s", err, args.Text))
		}
		if err != nil || args.ParseMode != "HTML" || t.markupIsBad {
			return m, badRequest("can't parse entities")
		}
	}
	m.Text = strings.TrimSpace(m.Text)
	switch {
	case m.Chat == "":
		return m, badRequest("chat not found")
	case m.Text == "":
		return m, badRequest("message text is empty")
	case characters(m.Text) > 4096:
		return m, badRequest("message is too long")
	}
	for _, b := range slices.Concat(args.Keyboard.Rows...) {
		if b.Text == "" || b.Data == "" || len(b.Data) > 64 {
			return m, badRequest("BUTTON_DATA_INVALID")
		}
		m.Buttons = append(m.Buttons, Button{b.Text, b.Data})
	}
	if !args.Preview.Disabled {
		t.noteFetch(args.Text)
	}
	if strings.Contains(m.Markup, `href="tg:`) {
		t.incidents = append(t.incidents, "mentioned someone in: "+m.Markup)
	}
	return m, nil
}

func characters(text string) int { return len(utf16.Encode([]rune(text))) }

func (t *Telegram) answerCallbackQuery(args telegramArgs) (any, *telegramError) {
	i := slices.Index(t.presses, args.PressID)
	if i < 0 {
		return nil, badRequest("query is too old and response timeout expired or query ID is invalid")
	}
	if characters(args.Text) > 200 {
		return nil, badRequest("MESSAGE_TOO_LONG")
	}
	t.presses = slices.Delete(t.presses, i, i+1)
	t.notices = append(t.notices, args.Text)
	return true, nil
}

func (t *Telegram) getFile(args telegramArgs) (any, *telegramError) {
	content, ok := t.files[args.FileID]
	if !ok {
		return nil, badRequest("invalid file_id")
	}
	if len(content) > 20<<20 {
		return nil, badRequest("file is too big")
	}
	return object{"file_id": args.FileID, "file_size": len(content), "file_path": "files/" + args.FileID}, nil
}
