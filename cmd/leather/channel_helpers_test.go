package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/dev/chattest"
	"leather/internal/dev/modeltest"
)

// The ids of an allowed sender, of a second one, and of someone who is not.
const (
	owner    = "12345"
	partner  = "23456"
	stranger = "66666"
)

// chatService is what the stand-ins have in common.
type chatService interface {
	http.Handler
	Messages() []chattest.Message
	Notices() []string
	Incidents() []string
}

// phone is a workspace whose notifier/phone leads to a stand-in.
type phone struct {
	*workspace
	service chatService
	url     string
	// notifier is its declaration.
	notifier string
}

// newPhone starts the stand-in. The test fails if that fetches a link, mentions anyone or is sent malformed markup.
func newPhone(t *testing.T, service chatService, spec string) *phone {
	t.Helper()
	t.Parallel()
	server := httptest.NewServer(service)
	t.Cleanup(func() {
		server.Close()
		for _, incident := range service.Incidents() {
			t.Errorf("the service %.300s", incident)
		}
	})
	p := &phone{workspace: newWorkspace(t), service: service, url: server.URL}
	p.notifier = "Notifier phone {apiUrl: '" + server.URL + "', " + spec + "}"
	p.model.Reply(secretary)
	return p
}

func onTelegram(t *testing.T) (*phone, *chattest.Telegram) {
	t.Helper()
	telegram := chattest.NewTelegram()
	p := newPhone(t, telegram, "type: telegram, chatId: '"+owner+"', token: {env: BOT_TOKEN}")
	p.env = append(p.env, "BOT_TOKEN="+chattest.TelegramToken)
	return p, telegram
}

func onSlack(t *testing.T) (*phone, *chattest.Slack) {
	t.Helper()
	slack := chattest.NewSlack()
	p := newPhone(t, slack, "type: slack, channel: CNEWS, token: {env: BOT_TOKEN}, appToken: {env: APP_TOKEN}")
	p.env = append(p.env, "BOT_TOKEN="+chattest.SlackToken, "APP_TOKEN="+chattest.SlackAppToken)
	return p, slack
}

const allowed = "allow: ['" + owner + "', '" + partner + "']"

// declareChannel declares channel/me with these fields, and agent/clerk, whose write_file needs approval.
func (p *phone) declareChannel(fields string, others ...string) {
	p.declare(append(others, p.notifier, "Channel me {notifier: phone, "+fields+"}",
		"Toolset files {tools: [write_file], requireApproval: [write_file]}", "Agent clerk {systemPrompt: S, toolsets: [files]}")...)
}

// listen starts a server, and returns once channel/me is ready.
func (p *phone) listen(args ...string) *process {
	p.t.Helper()
	server := p.serve(append(args, "-f", "ws")...)
	p.channelIs("Ready")
	return server
}

// channelIs waits until that is the reason of the Channel's condition Degraded, or without that, of Ready.
func (p *phone) channelIs(reason string) {
	p.t.Helper()
	var last []api.Condition
	is := func() bool {
		var channel api.Channel
		must(p.t, json.Unmarshal([]byte(p.run("get", "channel/me", "-o", "json")), &channel))
		status := channel.Status
		last = status.Conditions
		if degraded := status.Condition(api.Degraded); degraded != nil {
			return degraded.Reason == reason
		}
		return status.Condition(api.Ready) != nil && status.Condition(api.Ready).Reason == reason
	}
	if !poll(is) {
		p.t.Fatalf("the channel never showed %s: %+v", reason, last)
	}
}

// secretary is a model that writes what follows "write " to a file, repeats what follows "say ",
// and otherwise answers with all that the person has said in the conversation.
func secretary(r modeltest.Request) modeltest.Response {
	if r.Last().Role == "tool" {
		return modeltest.Response{Content: "The tool said: " + r.Last().Content}
	}
	if _, content, ok := strings.Cut(r.LastUser(), "write "); ok {
		arguments, _ := json.Marshal(map[string]string{"path": "note.txt", "content": content})
		return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: "write_file", Arguments: string(arguments)}}}
	}
	if text, ok := strings.CutPrefix(r.LastUser(), "say "); ok {
		return modeltest.Response{Content: text}
	}
	var said []string
	for _, m := range r.Messages {
		if m.Role == "user" {
			said = append(said, m.Content)
		}
	}
	return modeltest.Response{Content: "Heard " + strings.Join(said, "+") + "."}
}

// message waits for one that holds a text, and returns the newest.
func (p *phone) message(text string) chattest.Message {
	p.t.Helper()
	return p.awaitMessage(text, func(m chattest.Message) bool { return strings.Contains(m.Text, text) })
}

// buttons waits for a message that has those of an approval.
func (p *phone) buttons() chattest.Message {
	p.t.Helper()
	return p.awaitMessage("buttons", func(m chattest.Message) bool { return m.Data("Approve") != "" })
}

func (p *phone) awaitMessage(what string, is func(chattest.Message) bool) chattest.Message {
	p.t.Helper()
	if !poll(func() bool { return slices.ContainsFunc(p.service.Messages(), is) }) {
		p.t.Fatalf("no message has %q: %.2000q", what, p.texts())
	}
	messages := p.service.Messages()
	slices.Reverse(messages)
	return messages[slices.IndexFunc(messages, is)]
}

func (p *phone) texts() (texts []string) {
	for _, m := range p.service.Messages() {
		texts = append(texts, m.Text)
	}
	return texts
}

// notice waits for an answer to a press that holds a text.
func (p *phone) notice(text string) {
	p.t.Helper()
	p.eventually("the notice "+text, func() bool { return strings.Contains(strings.Join(p.service.Notices(), "\n"), text) })
}

// sent waits until the outbox has stored that its messages have left, after which a kill repeats none.
func (p *phone) sent() { p.shows(`"pending": 0`, "get", "notifier/phone", "-o", "json") }

func (p *phone) same(what string, want, got any) {
	p.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		p.t.Errorf("%s: %s", what, diff)
	}
}
