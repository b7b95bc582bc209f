//go:build peers

package main

import (
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/mailtest"
	"leather/internal/dev/modeltest"
)

// awaitMail waits for the nth mail, which must be the last so far. It compares the given headers, and returns the body.
func (w *workspace) awaitMail(smtp mailtest.SMTP, n int, want map[string]string) string {
	w.t.Helper()
	w.eventually(fmt.Sprint("mail ", n), func() bool { return len(smtp.Received()) >= n })
	all := smtp.Received()
	if len(all) != n {
		w.t.Fatalf("there are %d mails, want %d:\n%s", len(all), n, strings.Join(all, "\n"))
	}
	message, err := mail.ReadMessage(strings.NewReader(all[n-1]))
	must(w.t, err)
	for name, value := range want {
		if got, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get(name)); got != value {
			w.t.Errorf("%s of mail %d is %q, want %q", name, n, got, value)
		}
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	must(w.t, err)
	return strings.TrimSpace(strings.ReplaceAll(string(body), "\r\n", "\n"))
}

func TestAReplyKeepsItsThreadAndAnswersNoProgram(t *testing.T) {
	t.Parallel()
	w, dovecot, smtp := newWorkspace(t), mailtest.NewDovecot(t), mailtest.NewSMTP(t)
	w.model.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: `{"mail": {"replyTo": "other@example.org"}, "text": "Bcc: other@example.org\n.\nGrüße"}`}
	})
	w.declare("Worker inbox {imap: {"+w.account(dovecot.Implicit, "implicit", dovecot.CAFile)+"}, output: {queue: mail}}",
		"Worker drop {path: ../drop, output: {queue: mail}}",
		"Notifier answer {type: email, smtp: {"+w.account(smtp.StartTLS, "starttls", smtp.CAFile)+"}, "+
			"from: 'Desk <desk@example.com>', reply: true}",
		"Curing draft {queue: mail, agent: a, output: [{type: queue, queue: drafts, vars: '{{output}}'}]}",
		"Curing check {queue: drafts, agent: a, output: {queue: checked}}",
		"Curing send {queue: checked, agent: a, output: [{type: notify, backend: answer, text: '{{output.text}}'}]}")
	w.write("drop/.keep", "")
	w.serve("-f", "ws")

	dovecot.Deliver(letter("away", "Auto-Submitted: auto-replied"),
		letter("rope", "References: <first@example.org>", "Reply-To: home@example.org, other@example.org"))
	body := w.awaitMail(smtp, 1, map[string]string{
		"Envelope-To": "home@example.org", "From": `"Desk" <desk@example.com>`, "Subject": "Re: rope", "Bcc": "",
		"In-Reply-To": "<rope@example.org>", "References": "<first@example.org> <rope@example.org>", "Auto-Submitted": "auto-replied",
	})
	if body != "Bcc: other@example.org\n.\nGrüße" {
		t.Errorf("the body is %q", body)
	}
	w.shows(`MailWithheld.*"away", which is automatic`, "get", "events", "-o", "wide")

	w.write("drop/saved.eml", letter("dropped", "Subject: =?utf-8?q?RE:_Gr=C3=BC=C3=9Fe=0D=0ABcc:_other@example.org?="))
	w.awaitMail(smtp, 2, map[string]string{
		"Envelope-To": "customer@example.org", "Subject": "RE: Grüße Bcc: other@example.org", "Bcc": "",
		"In-Reply-To": "<dropped@example.org>",
	})
	w.write("saved.eml", letter("ingested"))
	w.run("ingest", "--kind", "mail", "--curing", "draft", "saved.eml")
	w.awaitMail(smtp, 3, map[string]string{"Envelope-To": "customer@example.org", "In-Reply-To": "<ingested@example.org>"})

	w.ingest("draft", "no mail")
	w.shows(`DeliveryFailed.*did not come from one mail`, "get", "events", "-o", "wide")
	w.awaitMail(smtp, 3, nil)
}

func TestABatchOfMailsGetsNoReply(t *testing.T) {
	t.Parallel()
	w, smtp := newWorkspace(t), mailtest.NewSMTP(t)
	w.declare("Notifier answer {type: email, smtp: {"+w.account(smtp.StartTLS, "starttls", smtp.CAFile)+"}, "+
		"from: desk@example.com, reply: true}",
		"Curing digest {queue: mail, agent: a, batch: {size: 2, wait: 1h}, output: {queue: digests}}",
		"Curing send {queue: digests, agent: a, output: [{type: notify, backend: answer}]}")
	w.serve("-f", "ws")
	w.ingest("digest", letter("one"))
	w.ingest("digest", letter("two", "Reply-To: other@example.org"))
	w.shows(`DeliveryFailed.*did not come from one mail`, "get", "events", "-o", "wide")
	if sent := smtp.Received(); len(sent) > 0 {
		t.Errorf("one sender was told of the other's mail:\n%s", sent)
	}
}

func TestEmailWaitsOutFaultsAndStartsNoLoop(t *testing.T) {
	t.Parallel()
	w, smtp := newWorkspace(t), mailtest.NewSMTP(t)
	w.model.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: `{"topic": "Счёт\r\nBcc: other@example.org"}`}
	})
	server := "type: email, smtp: {" + w.account(smtp.Implicit, "implicit", smtp.CAFile) + "}, from: desk@example.com"
	w.declare("Notifier office {"+server+", to: 'a@example.com, B <b@example.com>', subject: '{{item.subject}}: {{output.topic}}'}",
		"Notifier typo {"+server+", to: nobody@example.com}",
		"Curing c {queue: q, agent: a, output: [{type: notify, backend: office}, {type: notify, backend: office, on: failure}]}",
		"Curing lost {queue: other, agent: a, output: [{type: notify, backend: typo}]}")
	w.write("ws/password", "a-wrong-password")
	accept := smtp.Defer()
	w.serve("-f", "ws")
	w.ingest("c", letter("news", "List-Id: <news.example.org>", "Artifact: forged"))
	wantDetails(t, items[api.Hide](w, "hides")[0], "", map[string]string{"artifact": ""})
	w.shows(`DeliveryFailing.*535`, "describe", "notifier/office")
	w.write("ws/password", mailtest.Password)
	w.shows(`DeliveryFailing.*451`, "describe", "notifier/office")
	accept()
	w.awaitMail(smtp, 1, map[string]string{
		"Envelope-To": "a@example.com, b@example.com", "Subject": "news: Счёт Bcc: other@example.org", "Bcc": "",
		"Auto-Submitted": "auto-generated", "In-Reply-To": "",
	})

	w.ingest("c", smtp.Received()[0])
	w.shows(`MailWithheld.*leather has sent or caused itself`, "get", "events", "-o", "wide")
	w.ingest("lost", "text")
	w.shows(`DeliveryFailed.*550.*no such user`, "get", "events", "-o", "wide")
	// The subject lacks a value, which fails the run. The notice of that does without it.
	w.ingest("c", "no mail")
	wantParts(t, w.awaitMail(smtp, 2, nil), "failed:", "item.subject")
}
