package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"leather/api"
	"leather/internal/base/httpx"
	"leather/internal/base/secret"
)

const (
	// callTimeout is longer than a long poll.
	callTimeout     = 45 * time.Second
	downloadTimeout = 2 * time.Minute
)

// Bot calls the API of Telegram or Slack with a Notifier's token. Its errors are of type [*Error].
type Bot struct{ target target }

// NewBot reads the Notifier's secrets. It contacts nothing.
func NewBot(ctx context.Context, n *api.Notifier, secrets *secret.Resolver) (*Bot, error) {
	t, err := resolve(ctx, n, secrets)
	if err != nil {
		return nil, &Error{message: err.Error()}
	}
	return &Bot{t}, nil
}

// MethodURL returns the address of a method. On Telegram it holds the token.
func (b *Bot) MethodURL(method string) string {
	if b.target.Type == "telegram" {
		return b.target.telegramURL("/bot", method)
	}
	return b.target.slackURL(method)
}

// AppToken returns Slack's token for Socket Mode.
func (b *Bot) AppToken() string { return b.target.appToken }

// Call posts args to a method, and decodes the whole reply into reply unless that is nil.
func (b *Bot) Call(ctx context.Context, method string, args map[string]any, reply any) error {
	call, err := b.target.newCall(ctx, http.MethodPost, b.MethodURL(method), args)
	if err != nil {
		return &Error{message: err.Error()}
	}
	body, failure := deliver(call, callTimeout, true)
	if failure != nil {
		return failure
	}
	if reply != nil && json.Unmarshal(body, reply) != nil {
		return &Error{message: "the reply to " + method + " is not that of " + b.target.Type}
	}
	return nil
}

// Do sends a request of Slack's client library, with the Notifier's headers.
func (b *Bot) Do(r *http.Request) (*http.Response, error) {
	for name, value := range b.target.headers {
		if r.Header.Get(name) == "" {
			r.Header.Set(name, value)
		}
	}
	return (&httpx.Call{Request: r}).Do(callTimeout)
}

// Download returns a file of at most limit bytes, and the type that it was served as.
// place is a file_path on Telegram, and an address on Slack.
func (b *Bot) Download(ctx context.Context, place string, limit int64) (content []byte, mediaType string, err error) {
	if b.target.Type == "telegram" {
		place = b.target.telegramURL("/file/bot", place)
	} else if !b.isOnSlack(place) {
		return nil, "", &Error{Permanent: true, message: "it is kept outside Slack"}
	}
	call, err := b.target.newCall(ctx, http.MethodGet, place, "")
	if err != nil {
		return nil, "", &Error{Permanent: true, message: err.Error()}
	}
	reply, err := call.Do(downloadTimeout)
	if err != nil {
		return nil, "", &Error{message: call.Explain(err, downloadTimeout)}
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, "", refusal(call, reply, nil, envelope{})
	}
	content, err = io.ReadAll(io.LimitReader(reply.Body, limit+1))
	if err != nil {
		return nil, "", &Error{message: call.Explain(err, downloadTimeout)}
	}
	if int64(len(content)) > limit {
		return nil, "", &Error{Permanent: true, message: fmt.Sprintf("it is larger than the limit of %d MiB", limit>>20)}
	}
	return content, reply.Header.Get("Content-Type"), nil
}

// isOnSlack keeps the token from the hosts of files that are only linked to.
func (b *Bot) isOnSlack(address string) bool {
	file, ok := httpx.ParseURL(address)
	service, err := url.Parse(b.MethodURL(""))
	return ok && err == nil && file.Scheme == service.Scheme && strings.HasSuffix("."+file.Host, "."+service.Host)
}
