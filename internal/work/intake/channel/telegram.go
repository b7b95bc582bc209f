package channel

import (
	"context"
	"encoding/json"
	"errors"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/work/outbox/notify"
)

const (
	pollSeconds = 30
	// trialSeconds is how long a poll has to go undisturbed before a rival is taken to be gone.
	trialSeconds = 5
	// maxToastRunes keeps the answer to a press within Telegram's 200 characters, however those are counted.
	maxToastRunes = 100
)

// telegram listens by long polling.
type telegram struct {
	notifier *api.Notifier
	secrets  *secret.Resolver
	// contested says that the last poll met another poller. Only listen uses it.
	contested bool
}

func (t *telegram) listen(ctx context.Context, r receiver) error {
	bot, err := notify.NewBot(ctx, t.notifier, t.secrets)
	if err != nil {
		return err
	}
	var me struct{ Result telegramUser }
	if err := bot.Call(ctx, "getMe", map[string]any{}, &me); err != nil {
		return err
	}
	// The first poll does not wait, so that the status is soon known.
	offset, seconds := int64(0), 0
	if t.contested {
		seconds = trialSeconds
	}
	for {
		updates, err := t.poll(ctx, bot, offset, seconds)
		if err != nil {
			return err
		}
		// An offset is sent once, since the ids may begin again lower after a week of silence.
		offset, seconds = 0, pollSeconds
		for _, u := range updates {
			if err := u.handOn(ctx, bot, me.Result, r); err != nil {
				return err
			}
			offset = u.ID + 1
		}
		r.connected(ctx, Health{})
	}
}

// poll confirms the updates below offset, and waits for others.
func (t *telegram) poll(ctx context.Context, bot *notify.Bot, offset int64, seconds int) ([]telegramUpdate, error) {
	var reply struct{ Result []telegramUpdate }
	args := map[string]any{"offset": offset, "timeout": seconds, "allowed_updates": []string{"message", "callback_query"}}
	err := bot.Call(ctx, "getUpdates", args, &reply)
	refused, ok := errors.AsType[*notify.Error](err)
	t.contested = ok && refused.Reason == notify.ReasonConflict
	return reply.Result, err
}

func (u telegramUpdate) handOn(ctx context.Context, bot *notify.Bot, me telegramUser, r receiver) error {
	if u.Message != nil && u.Message.isFromAPerson() {
		return r.message(ctx, u.Message.message(me))
	}
	if u.Press == nil {
		return nil
	}
	result, err := r.press(ctx, u.Press.From.sender(), u.Press.Data)
	if err != nil || result.text == "" {
		return err
	}
	args := map[string]any{"callback_query_id": u.Press.ID, "text": clip(result.text, maxToastRunes), "show_alert": result.stale}
	_ = bot.Call(ctx, "answerCallbackQuery", args, nil) // Telegram refuses it for a press that has waited, which still counts.
	return nil
}

func (t *telegram) download(ctx context.Context, f attachment) ([]byte, error) {
	bot, err := notify.NewBot(ctx, t.notifier, t.secrets)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Result struct {
			Path string `json:"file_path"`
		}
	}
	if err := bot.Call(ctx, "getFile", map[string]any{"file_id": f.Place}, &reply); err != nil {
		return nil, err
	}
	content, _, err := bot.Download(ctx, reply.Result.Path, maxFileBytes)
	return content, err
}

// showTyping does so for five seconds, or until the next message.
func (t *telegram) showTyping(ctx context.Context, in notify.Address) error {
	bot, err := notify.NewBot(ctx, t.notifier, t.secrets)
	if err != nil {
		return err
	}
	args := map[string]any{"chat_id": in.Chat, "action": "typing"}
	if in.Thread != "" {
		args["message_thread_id"] = json.Number(in.Thread)
	}
	return bot.Call(ctx, "sendChatAction", args, nil)
}
