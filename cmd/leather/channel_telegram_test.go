package main

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"net/http"
	"slices"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/chattest"
	"leather/internal/dev/modeltest"
)

func from(sender, text string) chattest.Incoming { return chattest.Incoming{From: sender, Text: text} }

func TestChannelKeepsAConversationForEachChat(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed + ", agent: clerk")
	server := p.listen()

	p.model.Hold()
	telegram.Say(from(stranger, "let me in"))
	telegram.Say(from(owner, "one"))
	telegram.Say(from(owner, "two"))
	telegram.Say(from(partner, "mine"))
	telegram.Say(chattest.Incoming{From: owner, Chat: "-1001234567890123", Thread: "7", Text: "topic"})
	p.shows(`^me +True .* 4\b`, "get", "channels")
	p.eventually("the sign of typing", func() bool { return telegram.Typing() > 0 })
	p.model.Release()
	p.same("the chat of the answer", owner, p.message("Heard one+two.").Chat)
	p.same("the chat of the other answer", partner, p.message("Heard mine.").Chat)
	p.same("the topic of the answer", "7", p.message("Heard topic.").Thread)
	p.shows(`(?s)id: +`+stranger+`.*User`+stranger, "describe", "channel/me")

	// The server dies before Telegram has learnt that it has the next message, and so gets that again.
	telegram.LoseConfirmations(true)
	telegram.Say(from(owner, "three"))
	p.message("Heard one+two+three.")
	p.sent()
	server.kill()
	p.same("updates that will come again", 1, telegram.Unconfirmed())
	telegram.LoseConfirmations(false)
	p.listen()
	for _, text := range []string{"four", "/new@leather_bot", "five", "/new six", ""} {
		telegram.Say(from(owner, text))
	}
	for _, text := range []string{"Heard one+two+three+four.", "new conversation", "Heard five.", "Heard six.", "Only text"} {
		p.message(text)
	}
	p.wantModelCalls(8)
	p.same("messages", 10, len(telegram.Messages()))
	run := items[api.Run](p.workspace, "runs")[0]
	p.same("who asked", []string{"channel/me", "User12345 (12345)"}, []string{run.Owner.String(), run.AskedBy})
}

func TestChannelSummarisesALongConversation(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed+", agent: small", "Agent small {systemPrompt: S, maxTokens: 2048, completionReserve: 256}")
	p.model.Reply(func(r modeltest.Request) modeltest.Response {
		if strings.HasPrefix(r.System(), "You condense") {
			return modeltest.Response{Content: "The summary."}
		}
		return modeltest.Response{Content: "Noted " + r.LastUser()[:2]}
	})
	p.listen()
	for i := range 8 {
		telegram.Say(from(owner, fmt.Sprintf("#%d %s", i, strings.Repeat("word ", 200))))
	}
	p.message("Noted #7")
	requests := p.model.Requests()
	last := requests[len(requests)-1].Body
	if !bytes.Contains(last, []byte("The summary.")) || bytes.Contains(last, []byte("#0 word")) {
		t.Errorf("the last request has no summary in place of the first message: %s", last)
	}
}

func TestChannelSaysWhyThereIsNoAnswer(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed + ", agent: late")
	p.serve("-f", "ws")
	p.channelIs("AgentNotFound")
	telegram.Say(from(owner, "early"))
	p.message("waits for agent/late, which does not exist")

	p.declareChannel(allowed+", agent: late", "Agent late {systemPrompt: S}")
	p.message("Heard early.")

	p.model.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: "cut", Finish: "length"}
	})
	telegram.Say(from(owner, "fail"))
	wantParts(t, p.message("late could not answer").Text, "cut off", "leather logs run_")
}

func TestChannelKeepsMarkdownOnTelegram(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed + ", agent: clerk")
	p.listen()

	telegram.Say(from(owner, "say **a<b** [you](tg://user?id=1) https://example.com/?secret"))
	p.same("markup", "<b>a&lt;b</b> you (tg://user?id=1) https://example.com/?secret", p.message("a<b").Markup)

	code := strings.Repeat("if a < b && c { 😀 }\n", 500)
	p.model.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: "```go\n" + code + "```\nEnd."}
	})
	telegram.Say(from(owner, "code"))
	p.message("End.")
	parts := telegram.Messages()[1:]
	for _, part := range parts {
		wantParts(t, part.Markup, `<pre><code class="language-go">if a`)
	}
	p.same("the parts together", code+"\nEnd.", strings.Join(p.texts()[1:], "\n"))

	telegram.RefuseMarkup(true)
	p.model.Reply(secretary)
	telegram.Say(from(partner, "say **plain** [here](https://example.com)"))
	p.same("markup", "", p.message("plain here (https://example.com)").Markup)
}

func TestChannelTakesFilesAndReplies(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed+", agent: clerk", "Agent reporter {systemPrompt: S, turns: [{prompt: Report.}]}",
		"Lifecycle report {agent: reporter, schedule: once, output: [{type: notify, backend: phone}]}")
	p.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.LastUser() == "Report." {
			return modeltest.Response{Content: "The disk is **full**.\n\n" + strings.Repeat("Filler. ", 600) + "\n\nThe fan is loud."}
		}
		return secretary(r)
	})
	p.listen()

	list := &chattest.File{Name: "list.txt", MediaType: "text/plain", Content: []byte("caf\xe9 au lait")}
	telegram.Say(chattest.Incoming{From: partner, Text: "Read this", File: list})
	wantParts(t, p.message("café au lait").Text, "Read this")

	var photo bytes.Buffer
	must(t, jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 64, 48)), nil))
	telegram.Say(chattest.Incoming{From: partner, Text: "Look", File: &chattest.File{Photo: true, Content: photo.Bytes()}})
	p.message("+Look")
	seen := slices.ContainsFunc(p.model.Requests(), func(r modeltest.Request) bool { return len(r.Last().Images) == 1 })
	p.same("whether the model has seen the photo", true, seen)

	telegram.Say(chattest.Incoming{From: partner, File: &chattest.File{Name: "big.bin", Content: make([]byte, 20<<20+1)}})
	p.message("cannot fetch big.bin")

	wantParts(t, p.message("The disk is full.").Markup, "[report]", "<b>full</b>")
	// Telegram quotes only the last part of the notification.
	notification := p.message("The fan is loud.")
	p.sent()
	telegram.Say(chattest.Incoming{From: owner, Text: "Which disk?", RepliesTo: notification.ID})
	p.message("Which disk?")
	requests := p.model.Requests()
	wantParts(t, requests[len(requests)-1].LastUser(), "Which disk?", "The disk is **full**.", "The fan is loud.")
}

func TestChannelFeedsAQueue(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed+", queue: inbox", "Queue inbox {maxDepth: 1}")
	p.listen()
	telegram.Say(from(owner, "a thought"))
	for i, caption := range []string{"receipts", ""} {
		photo := &chattest.File{Photo: true, Content: fmt.Appendf(nil, "photo %d", i)}
		telegram.Say(chattest.Incoming{From: owner, Text: caption, Album: "1", File: photo})
	}
	p.eventually("Telegram to be told", func() bool { return telegram.Unconfirmed() == 0 })
	p.shows(`^me +True .* 1\b`, "get", "channels")

	// The photos have waited for room.
	p.declareChannel(allowed+", queue: inbox", "Queue inbox {maxDepth: 9}")
	p.shows(`^me +True .* 2\b`, "get", "channels")
	var got []string
	for _, hide := range items[api.Hide](p.workspace, "hides") {
		content := strings.TrimSpace(p.run("get", "hide/"+hide.Name, "-o", "content"))
		got = append(got, strings.Join([]string{content, hide.MediaType, hide.Details["caption"], hide.Details["sender"]}, "|"))
	}
	want := []string{"photo 1|image/jpeg|receipts|12345", "photo 0|image/jpeg|receipts|12345", "a thought|text/plain||12345"}
	p.same("hides", want, got)
	p.same("items", 3, items[api.Queue](p.workspace, "queues")[0].Status.Depth)
}

func TestChannelHealsOnTelegram(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed + ", agent: clerk")
	telegram.RejectToken(true)
	server := p.serve("-f", "ws")
	p.channelIs("TokenRejected")
	telegram.RejectToken(false)
	p.channelIs("Ready")

	rival, err := http.Post(p.url+"/bot"+chattest.TelegramToken+"/getUpdates", "application/json", strings.NewReader("{}"))
	must(t, err)
	rival.Body.Close()
	p.channelIs("Conflict")
	telegram.Say(from(owner, "one"))
	p.message("Heard one.")
	p.channelIs("Ready")

	telegram.Limit("sendMessage")
	telegram.Say(from(owner, "two"))
	p.channelIs("RateLimited")
	telegram.Limit()
	p.message("Heard one+two.")
	p.channelIs("Ready")

	// An answer outlasts a token that is changed while the model works.
	p.model.Hold()
	telegram.Say(from(owner, "three"))
	p.model.Await(3)
	telegram.RejectToken(true)
	p.model.Release()
	p.channelIs("TokenRejected")
	telegram.RejectToken(false)
	p.message("Heard one+two+three.")
	if shown := server.log() + p.run("describe", "channel/me"); strings.Contains(shown, "stand-in-token") {
		t.Errorf("the token is shown:\n%s", shown)
	}
}
