package chattest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// Say sends a message from a person, whose first name is User and their id.
func (t *Telegram) Say(in Incoming) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastMessage++
	id, chat := strconv.Itoa(t.lastMessage), cmp.Or(in.Chat, in.From)
	t.texts[id] = in.Text
	m := object{"message_id": t.lastMessage, "date": time.Now().Unix(), "from": telegramUser(in.From)}
	m["chat"] = object{"id": json.Number(chat)}
	if in.Thread != "" {
		m["message_thread_id"], m["is_topic_message"] = json.Number(in.Thread), true
	}
	if in.Album != "" {
		m["media_group_id"] = in.Album
	}
	if in.RepliesTo != "" {
		quoted := t.texts[in.RepliesTo]
		if i := t.find(chat, in.RepliesTo); i >= 0 {
			quoted = t.messages[i].Text
		}
		m["reply_to_message"] = object{"message_id": json.Number(in.RepliesTo), "chat": m["chat"], "text": quoted}
	}
	switch f := in.File; {
	case f == nil && in.Text == "":
		m["sticker"] = object{"file_id": "sticker", "emoji": "👍"}
	case f == nil:
		m["text"] = in.Text
	case f.Photo:
		t.files["small"+id], t.files[id] = []byte("a thumbnail"), f.Content
		m["caption"], m["photo"] = in.Text, []object{{"file_id": "small" + id, "width": 90}, {"file_id": id, "width": 1280}}
	default:
		t.files[id] = f.Content
		m["caption"], m["document"] = in.Text, object{"file_id": id, "file_name": f.Name, "mime_type": f.MediaType}
	}
	t.add("message", m)
}

// Press sends any data as the press of a button under a message, as a phone can.
func (t *Telegram) Press(from string, under Message, data string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	id := strconv.FormatInt(t.lastUpdate, 10)
	t.presses = append(t.presses, id)
	message := object{"message_id": json.Number(under.ID), "chat": object{"id": json.Number(under.Chat)}, "text": under.Text}
	t.add("callback_query", object{"id": id, "from": telegramUser(from), "message": message, "chat_instance": "1", "data": data})
}

func telegramUser(id string) object {
	return object{"id": json.Number(id), "is_bot": false, "first_name": "User" + id}
}

func (t *Telegram) add(kind string, content object) {
	t.lastUpdate++
	if len(t.allowed) == 0 || slices.Contains(t.allowed, kind) {
		t.updates = append(t.updates, telegramUpdate{t.lastUpdate, kind, content})
		t.wake()
	}
}

// Unconfirmed counts the updates that the next poller would get.
func (t *Telegram) Unconfirmed() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.updates)
}

// Typing counts how often the bot has said that it is typing.
func (t *Telegram) Typing() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.typing
}

// LoseConfirmations keeps the updates that a poller confirms, as if it had died just before, or undoes that.
func (t *Telegram) LoseConfirmations(lose bool) { t.change(func() { t.forgetful = lose }) }
