package channel

import (
	"cmp"
	"encoding/json"
	"strings"

	"leather/internal/work/outbox/notify"
)

type telegramUpdate struct {
	ID      int64            `json:"update_id"`
	Message *telegramMessage `json:"message"`
	Press   *struct {
		ID   string       `json:"id"`
		From telegramUser `json:"from"`
		Data string       `json:"data"`
	} `json:"callback_query"`
}

type telegramUser struct {
	ID        json.Number `json:"id"`
	IsBot     bool        `json:"is_bot"`
	FirstName string      `json:"first_name"`
	LastName  string      `json:"last_name"`
	Username  string      `json:"username"`
}

func (u telegramUser) sender() sender { return newSender(u.ID.String(), u.FirstName+" "+u.LastName) }

type telegramMessage struct {
	ID   json.Number  `json:"message_id"`
	From telegramUser `json:"from"`
	Chat struct {
		ID json.Number `json:"id"`
	} `json:"chat"`
	// Thread is also set in a group's chain of replies, to which nothing can be sent. InTopic tells the two apart.
	Thread    json.Number      `json:"message_thread_id"`
	InTopic   bool             `json:"is_topic_message"`
	RepliesTo *telegramMessage `json:"reply_to_message"`
	Album     string           `json:"media_group_id"`
	Text      string           `json:"text"`
	Caption   string           `json:"caption"`

	// Photo has the sizes of one photo, the largest last.
	Photo     []*telegramFile `json:"photo"`
	Document  *telegramFile   `json:"document"`
	Audio     *telegramFile   `json:"audio"`
	Voice     *telegramFile   `json:"voice"`
	Video     *telegramFile   `json:"video"`
	VideoNote *telegramFile   `json:"video_note"`

	// These are what a person can send and leather cannot read.
	Sticker, Location, Contact, Poll, Dice *struct{}
}

type telegramFile struct {
	ID        string `json:"file_id"`
	Name      string `json:"file_name"`
	MediaType string `json:"mime_type"`
}

// isFromAPerson is false for what Telegram itself says, such as that someone has joined, and for a group's anonymous admins.
func (m *telegramMessage) isFromAPerson() bool {
	unreadable := cmp.Or(m.Sticker, m.Location, m.Contact, m.Poll, m.Dice) != nil
	return m.From.ID != "" && !m.From.IsBot && (m.Text != "" || len(m.files()) > 0 || unreadable)
}

func (m *telegramMessage) message(me telegramUser) message {
	text := cmp.Or(m.Text, m.Caption)
	if command, rest, found := strings.Cut(text, "@"+me.Username); found && isCommand(command) {
		text = command + rest // In a group, a command names its bot.
	}
	result := message{
		Bot: me.ID.String(), ID: m.ID.String(), In: notify.Address{Chat: m.Chat.ID.String()},
		From: m.From.sender(), Text: text, Files: m.files(), Album: m.Album,
	}
	if m.InTopic {
		result.In.Thread = m.Thread.String()
	}
	if m.RepliesTo != nil {
		result.RepliesTo, result.Quoted = m.RepliesTo.ID.String(), cmp.Or(m.RepliesTo.Text, m.RepliesTo.Caption)
	}
	return result
}

func (m *telegramMessage) files() (files []attachment) {
	add := func(f *telegramFile, name, mediaType string) {
		if f != nil {
			files = append(files, attachment{Place: f.ID, Name: cmp.Or(f.Name, name), MediaType: cmp.Or(f.MediaType, mediaType)})
		}
	}
	if len(m.Photo) > 0 {
		add(m.Photo[len(m.Photo)-1], "photo-"+m.ID.String()+".jpg", "image/jpeg")
	}
	add(m.Document, "file", "")
	add(cmp.Or(m.Audio, m.Voice), "audio", "")
	add(cmp.Or(m.Video, m.VideoNote), "video.mp4", "")
	return files
}
