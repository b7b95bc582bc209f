package notify

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
)

type telegramMessage struct {
	ChatID    string      `json:"chat_id"`
	Thread    json.Number `json:"message_thread_id,omitempty"`
	MessageID json.Number `json:"message_id,omitempty"`
	Text      string      `json:"text"`
	ParseMode string      `json:"parse_mode,omitempty"`
	// Preview is always off, or Telegram would fetch whatever address a model had been talked into writing.
	Preview struct {
		Disabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
	Keyboard struct {
		Rows [][]telegramButton `json:"inline_keyboard"`
	} `json:"reply_markup,omitzero"`
}

type telegramButton struct {
	Text string `json:"text"`
	Data string `json:"callback_data"`
}

func telegram(t target, p Part) (string, any, error) {
	if t.ChatID == "" || t.token == "" {
		return "", nil, errors.New("needs chatId and token")
	}
	m := telegramMessage{
		ChatID: cmp.Or(p.To.Chat, t.ChatID), Thread: json.Number(p.To.Thread), MessageID: json.Number(p.Replaces), Text: p.Text,
	}
	m.Preview.Disabled = true
	if p.Styled != nil {
		m.Text, m.ParseMode = p.Styled.TelegramHTML(), "HTML"
	}
	var row []telegramButton
	for _, b := range p.Buttons {
		row = append(row, telegramButton{b.Label, b.Data})
	}
	if row != nil {
		m.Keyboard.Rows = [][]telegramButton{row}
	}
	if p.Replaces != "" {
		return t.telegramURL("/bot", "editMessageText"), m, nil
	}
	return t.telegramURL("/bot", "sendMessage"), m, nil
}

func (t target) telegramURL(root, path string) string {
	return t.base("https://api.telegram.org") + root + url.PathEscape(t.token) + "/" + path
}
