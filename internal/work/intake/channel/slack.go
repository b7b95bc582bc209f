package channel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"
	"github.com/slack-go/slack/socketmode"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/internal/base/httpx"
	"leather/internal/base/secret"
	"leather/internal/work/outbox/notify"
)

// rivalRecheck is how soon a connection that is not the app's only one is made again, as only a new one is told their number.
const rivalRecheck = 5 * time.Second

// slackApp listens by Socket Mode.
type slackApp struct {
	notifier *api.Notifier
	secrets  *secret.Resolver
	// rivalries counts the connections in a row that have met another. Only listen uses it.
	rivalries int
}

// slackSession is one run of the Socket Mode client, which reconnects by itself when Slack asks for that.
type slackSession struct {
	bot      *notify.Bot
	client   *socketmode.Client
	receiver receiver
	// self is the bot's user id.
	self string
}

// listen returns nil if it is to be called again at once.
func (a *slackApp) listen(ctx context.Context, r receiver) error {
	s, err := a.newSession(ctx, r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel(nil)
	running.Go(func() { cancel(s.client.RunContext(ctx)) })
	var recheck <-chan time.Time
	for {
		select {
		case event := <-s.client.Events:
			if event.Type == socketmode.EventTypeHello {
				recheck = a.greeted(ctx, r, event.Request.NumConnections)
			}
			if err := s.handle(ctx, event); err != nil {
				return err
			}
		case <-recheck:
			return nil
		case <-ctx.Done():
			return socketFailure(context.Cause(ctx))
		}
	}
}

func (a *slackApp) newSession(ctx context.Context, r receiver) (*slackSession, error) {
	bot, err := notify.NewBot(ctx, a.notifier, a.secrets)
	if err != nil {
		return nil, err
	}
	var self struct {
		ID string `json:"user_id"`
	}
	if err := bot.Call(ctx, "auth.test", map[string]any{}, &self); err != nil {
		return nil, err
	}
	web := slack.New("",
		slack.OptionAppLevelToken(bot.AppToken()), slack.OptionAPIURL(bot.MethodURL("")), slack.OptionHTTPClient(bot))
	return &slackSession{bot: bot, client: socketmode.New(web), receiver: r, self: self.ID}, nil
}

// greeted reports on a new connection, and returns when to make another.
// Slack gives each event to only one of an app's connections.
func (a *slackApp) greeted(ctx context.Context, r receiver, connections int) (recheck <-chan time.Time) {
	if connections <= 1 {
		a.rivalries = 0
		r.connected(ctx, Health{})
		return nil
	}
	a.rivalries++
	r.connected(ctx, fault(notify.ReasonConflict, fmt.Sprintf("the app has %d connections", connections)))
	return time.After(backoff.Exponential{Base: rivalRecheck, Max: time.Minute}.Pause(a.rivalries))
}

// socketFailure gives an error of the Socket Mode client its reason.
func socketFailure(err error) error {
	err = httpx.WithoutURL(err)
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return notify.Refusal(notify.ReasonRateLimited, limited.RetryAfter, "Socket Mode: too many connections were opened")
	}
	return notify.Refusal(notify.SlackReason(err.Error()), 0, "Socket Mode, with appToken: "+err.Error())
}

func (s *slackSession) handle(ctx context.Context, event socketmode.Event) error {
	request := event.Request
	switch data := event.Data.(type) {
	case *slack.ConnectionErrorEvent:
		return socketFailure(data.ErrorObj)
	case *socketmode.ErrorBadMessage:
		// The library refuses an event with any part that it does not know. The parts that are needed may still be there.
		_ = json.Unmarshal(data.Message, &request)
	}
	if request == nil || request.EnvelopeID == "" {
		return nil
	}
	var payload slackPayload
	_ = json.Unmarshal(request.Payload, &payload) // Other payloads have other shapes, and are only acknowledged.
	if m, ok := payload.message(s.self); ok {
		if err := s.receiver.message(ctx, m); err != nil {
			return err
		}
	}
	var result outcome
	if payload.Type == "block_actions" && len(payload.Actions) > 0 {
		var err error
		result, err = s.receiver.press(ctx, newSender(payload.User.ID, payload.User.Username), payload.Actions[0].Value)
		if err != nil {
			return err
		}
	}
	if err := s.client.AckCtx(ctx, request.EnvelopeID, nil); err != nil {
		return err
	}
	if result.stale || result.unseen {
		s.whisper(ctx, payload, result.text)
	}
	return nil
}

// whisper answers a press so that only its sender sees it.
func (s *slackSession) whisper(ctx context.Context, press slackPayload, text string) {
	args := map[string]any{"channel": press.Channel.ID, "user": press.User.ID, "text": slackutilsx.EscapeMessage(text)}
	if press.Message.Thread != "" {
		args["thread_ts"] = press.Message.Thread
	}
	_ = s.bot.Call(ctx, "chat.postEphemeral", args, nil) // Another press asks again.
}

func (a *slackApp) download(ctx context.Context, f attachment) ([]byte, error) {
	bot, err := notify.NewBot(ctx, a.notifier, a.secrets)
	if err != nil {
		return nil, err
	}
	content, servedAs, err := bot.Download(ctx, f.Place, maxFileBytes)
	if strings.HasPrefix(servedAs, "text/html") && f.MediaType != "text/html" {
		return nil, errLoginPage
	}
	return content, err
}

var errLoginPage = errors.New("it comes as Slack's login page; give the app the scope files:read")
