package main

import (
	"html"
	"strings"
	"testing"

	"leather/internal/dev/chattest"
)

const mention = "<@" + chattest.SlackBot + "> "

func TestChannelKeepsAConversationForEachSlackThread(t *testing.T) {
	p, slack := onSlack(t)
	p.declareChannel(allowed+", agent: clerk", "Curing news {agent: a, queue: q, output: {notify: phone}}")
	server := p.listen()

	slack.Say(chattest.Incoming{From: owner, Chat: "CTEAM", Text: "not for the bot"})
	slack.Say(chattest.Incoming{From: owner, Chat: "CTEAM", Thread: "1.1", Text: "nor is this"})
	slack.Say(from(stranger, "let me in"))
	thread := slack.Say(chattest.Incoming{From: owner, Chat: "CTEAM", Text: mention + "a &amp; <http://example.com|example.com>"})
	slack.Say(chattest.Incoming{From: partner, Chat: "CTEAM", Thread: thread, Text: "b"})
	p.same("the thread of the answer", thread, p.message("Heard a & example.com+b.").Thread)
	p.shows(`id: +`+stranger, "describe", "channel/me")

	slack.LoseConfirmations(true)
	slack.Say(from(owner, "one"))
	p.same("the thread of a direct answer", "", p.message("Heard one.").Thread)
	p.sent()
	server.kill()
	slack.LoseConfirmations(false)
	p.listen()
	slack.Disconnect()
	slack.Say(chattest.Incoming{From: owner, Text: "two", File: &chattest.File{Name: "a.txt", Content: []byte("in the file")}})
	wantParts(t, p.message("in the file").Text, "Heard one+")
	slack.Command(owner, "/new")
	slack.Say(from(owner, "three"))
	p.message("Heard three.")
	p.wantModelCalls(5)

	p.ingest("news", "The ferry runs again")
	notification := p.message("The ferry runs again")
	p.sent()
	for _, text := range []string{"When?", "Why?"} {
		slack.Say(chattest.Incoming{From: owner, Chat: "CNEWS", Thread: notification.ID, Text: text})
	}
	answer := p.message("+Why?.")
	p.same("how often the thread has the notification", 1, strings.Count(answer.Text, "The ferry runs again"))
	p.eventually("all to be acknowledged", func() bool { return slack.Unconfirmed() == 0 })
}

func TestChannelShowsMarkdownAndButtonsOnSlack(t *testing.T) {
	p, slack := onSlack(t)
	p.declareChannel(allowed + ", agent: clerk")
	p.listen()
	slack.Say(from(owner, "say **Hi** &lt;!channel&gt; @here https://example.com/?secret"))
	wantParts(t, p.message("Hi <!channel> @here").Markup, `"text":"Hi","style":{"bold":true}`)

	for _, plain := range []bool{false, true} {
		slack.RefuseMarkup(plain)
		line := "``` *x* <!here> & y\n"
		content := strings.Repeat(html.EscapeString(line), 200) + "end"
		thread := slack.Say(chattest.Incoming{From: owner, Chat: "CTEAM", Text: mention + "write " + content})
		offer := p.buttons()
		var shown string
		for _, m := range slack.Messages() {
			if m.Thread == thread {
				shown += m.Text
			}
		}
		p.same("the lines that are shown", 200, strings.Count(shown, line))
		slack.Press(stranger, offer, offer.Data("Deny"))
		slack.Press(partner, offer, offer.Data("Approve"))
		p.awaitMessage("the verdict", func(m chattest.Message) bool {
			return m.ID == offer.ID && len(m.Buttons) == 0 && strings.Contains(m.Text, "Approved by user23456 (23456)")
		})
		p.awaitMessage("the answer", func(m chattest.Message) bool {
			return m.Thread == thread && strings.Contains(m.Text, "The tool said")
		})
		slack.Press(owner, offer, offer.Data("Deny"))
		p.notice("no longer does anything. Approved")
	}
}

func TestChannelHealsOnSlack(t *testing.T) {
	p, slack := onSlack(t)
	p.notifier = strings.Replace(p.notifier, "{env: APP_TOKEN}", "{file: ../app.token}", 1)
	p.write("app.token", "xapp-revoked")
	p.declareChannel(allowed + ", agent: clerk")
	p.serve("-f", "ws")
	p.channelIs("TokenRejected")

	slack.Limit("apps.connections.open")
	p.write("app.token", chattest.SlackAppToken)
	p.channelIs("RateLimited")

	slack.SetRivals(1)
	slack.Limit()
	p.channelIs("Conflict")
	slack.Say(from(owner, "one"))
	p.message("Heard one.")

	slack.SetRivals(0)
	p.channelIs("Ready")
}
