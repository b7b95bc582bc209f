package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"leather/api"
	"leather/internal/dev/chattest"
)

func (p *phone) note() string {
	content, _ := os.ReadFile(p.path("ws/note.txt")) // It is "" until it is written.
	return string(content)
}

func TestChannelButtonDecidesOneCallOnce(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed + ", agent: clerk")
	server := p.listen()

	telegram.Say(from(partner, "write first\n<b>second</b>"))
	offer := p.buttons()
	p.same("the offer", "clerk asks to run write_file\n\ncontent:\nfirst\n<b>second</b>\npath: note.txt", offer.Text)
	p.same("its chat", partner, offer.Chat)
	telegram.Say(from(partner, "hello?"))
	p.message("This waits until you have approved or denied")

	telegram.Press(stranger, offer, offer.Data("Approve"))
	telegram.Press(owner, offer, "approve:approval_other")
	p.notice("no longer does anything")
	p.shows(stranger, "describe", "channel/me")
	p.same("notices, and the approval", []any{1, api.ApprovalPending},
		[]any{len(telegram.Notices()), items[api.Approval](p.workspace, "approvals")[0].State})

	p.sent()
	server.kill()
	telegram.Press(owner, offer, offer.Data("Approve"))
	telegram.Press(partner, offer, offer.Data("Deny"))
	p.listen()
	p.notice("no longer does anything. Approved by User12345 (12345)")
	p.same("the chat of the answer", partner, p.message("The tool said").Chat)
	p.message("+hello?.")
	p.same("the file", "first\n<b>second</b>", p.note())
	offer.Text, offer.Buttons = offer.Text+"\n\nApproved by User12345 (12345): write_file", nil
	closed := p.message("Approved by")
	closed.Markup = offer.Markup
	p.same("the message that had the buttons", offer, closed)
	p.wantModelCalls(3)

	// The same call again needs a decision of its own.
	telegram.Say(from(partner, "write again"))
	second := p.buttons()
	telegram.Press(partner, second, second.Data("Deny"))
	p.message("the call was denied")
	p.same("the file", "first\n<b>second</b>", p.note())
}

func TestChannelOffersThePipelinesApprovalsWhole(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed, "Curing job {agent: clerk, queue: q}")
	p.listen()
	telegram.Say(from(owner, "hello"))
	p.message("only for notifications and approvals")

	const line = "a line with ``` and <i> & 😀"
	p.ingest("job", "write "+strings.Repeat(line+"\n", 300))
	offer := p.buttons()
	all := telegram.Messages()
	p.same("lines, and the place of the buttons", []any{300, offer.ID, owner},
		[]any{strings.Count(strings.Join(p.texts(), "\n"), line), all[len(all)-1].ID, offer.Chat})

	p.run("deny", items[api.Approval](p.workspace, "approvals")[0].Name, "--reason", "too long")
	closed := p.message(": write_file (too long)")
	p.same("the message that says so, and its buttons", []any{offer.ID, 0}, []any{closed.ID, len(closed.Buttons)})
}

func TestChannelOffersAStepOfItsOwnQueue(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed+", queue: inbox", `Curing echo {queue: inbox, output: [{type: notify, backend: phone}],
  steps: [{name: tell, approve: true, run: [echo, "{{item.sender}}", "{{input}}"]}]}`)
	p.listen()
	telegram.Say(from(partner, "**one**\ntwo"))
	offer := p.buttons()
	wantParts(t, offer.Text, "echo asks to run step tell", "[0]: echo\n", "[2]:\n**one**\ntwo")
	telegram.Press(owner, offer, offer.Data("Approve"))
	p.same("the markup of what no model wrote", "", p.message(partner+" **one**\ntwo").Markup)
}

func TestChannelSignsTheButtonsOfNtfy(t *testing.T) {
	p := newPhone(t, new(chattest.Ntfy), "type: ntfy, topic: pager")
	// The server's port is not known before it starts, so the phone reaches it through a proxy.
	var target atomic.Pointer[url.URL]
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target.Load()) }})
	t.Cleanup(proxy.Close)
	serve := func() *process {
		server := p.listen("--webhook-addr", "127.0.0.1:0")
		address, err := url.Parse(server.url())
		must(t, err)
		target.Store(address)
		return server
	}
	p.declareChannel("url: '"+proxy.URL+"'", "Curing job {agent: clerk, queue: q}")
	server := serve()
	p.ingest("job", "write one\ntwo")
	offer := p.buttons()
	wantParts(t, offer.Text, "clerk asks to run write_file", "one\ntwo")
	p.sent()
	server.kill()
	serve()

	approve, deny := offer.Data("Approve"), offer.Data("Deny")
	signature := func(link string) int { return strings.LastIndexByte(link, '.') }
	sendHook(t, http.StatusMethodNotAllowed, http.MethodGet, approve, "")
	sendHook(t, http.StatusForbidden, http.MethodPost, approve[:signature(approve)]+deny[signature(deny):], "")
	p.same("the approval", api.ApprovalPending, items[api.Approval](p.workspace, "approvals")[0].State)
	sendHook(t, http.StatusOK, http.MethodPost, approve, "")
	p.message("Approved by a reader of notifier/phone: write_file")
	sendHook(t, http.StatusGone, http.MethodPost, deny, "")
	p.message("no longer does anything. Approved")
	p.answersOf("job", 1)
	wantParts(t, p.note(), "one\ntwo")
}
