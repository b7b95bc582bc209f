//go:build peers

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/dev/mailtest"
)

// letter returns a message from a person, with further header lines.
func letter(subject string, headers ...string) string {
	headers = append(headers, "From: Customer <customer@example.org>", "To: "+mailtest.Username, "Subject: "+subject,
		"Date: Mon, 2 Mar 2026 09:30:00 +0100", "Message-ID: <"+strings.ReplaceAll(subject, " ", "-")+"@example.org>")
	return strings.Join(headers, "\n") + "\n\nAbout " + subject + ".\n"
}

// account returns the fields with which a Worker or a Notifier logs in.
func (w *workspace) account(address, tls, caFile string) string {
	w.write("ws/password", mailtest.Password)
	return fmt.Sprintf("address: '%s', tls: %s, caFile: %s, username: %s, password: {file: password}",
		address, tls, caFile, mailtest.Username)
}

// awaitSubjects waits for a worker to have taken as many messages as there are subjects, and compares them.
func (w *workspace) awaitSubjects(worker string, want ...string) {
	w.t.Helper()
	var got []string
	poll(func() bool {
		got = nil
		for _, hide := range w.hidesOf(worker) {
			raw := w.run("get", "hide", hide.Name, "-o", "content")
			got = append(got, document.Fields(document.File{MediaType: hide.MediaType, Content: []byte(raw)})["subject"])
		}
		return len(got) >= len(want)
	})
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got); diff != "" {
		w.t.Fatalf("the messages of worker/%s (-want +got):\n%s", worker, diff)
	}
}

func TestMailboxIsReadOnceAndLeftAsItIs(t *testing.T) {
	t.Parallel()
	w, dovecot := newWorkspace(t), mailtest.NewDovecot(t)
	dovecot.Deliver(letter("gone"), letter("old"))
	// Within the hour, only IDLE can tell of a message.
	w.declare("Worker all {imap: {"+w.account(dovecot.Implicit, "implicit", dovecot.CAFile)+"}, interval: 1h, output: {queue: q}}",
		"Worker new {imap: {"+w.account(dovecot.StartTLS, "starttls", dovecot.CAFile)+"}, interval: 1h, baseline: true, "+
			"output: {queue: later}}")
	w.serve("-f", "ws")
	w.shows(`^all +True .*\nnew +True`, "get", "workers")
	dovecot.Deliver(letter("fresh"))
	w.awaitSubjects("all", "gone", "old", "fresh")
	w.awaitSubjects("new", "fresh")

	hide := w.hidesOf("new")[0]
	if raw := w.run("get", "hide", hide.Name, "-o", "content"); raw != strings.ReplaceAll(letter("fresh"), "\n", "\r\n") {
		t.Errorf("the hide holds %q", raw)
	}
	wantDetails(t, hide, "message/rfc822", map[string]string{"mailbox": "INBOX"})

	// Each UID now means another message, and a sender uses an id for the second time.
	dovecot.Delete(1)
	dovecot.Renumber()
	dovecot.Deliver(letter("fresh")+"With a correction.\n", "Subject: no id\n\nHot.\n", letter("last"))
	w.awaitSubjects("all", "gone", "old", "fresh", "fresh", "no id", "last")
	w.awaitSubjects("new", "fresh", "fresh", "no id", "last")
	if read := dovecot.CountRead(); read != 0 {
		t.Errorf("%d messages are marked as read", read)
	}
}

func TestMailboxSaysWhatIsWrongAndHeals(t *testing.T) {
	t.Parallel()
	w, dovecot := newWorkspace(t), mailtest.NewDovecot(t)
	dovecot.Deliver(letter("first"))
	trust := func(file string) {
		pem, err := os.ReadFile(file)
		must(t, err)
		w.write("ws/ca.pem", string(pem))
	}
	trust(mailtest.NewSMTP(t).CAFile)
	w.declare("Worker m {imap: {"+w.account(dovecot.Implicit, "implicit", "ca.pem")+"}, interval: 50ms, output: {queue: q}}",
		"Worker typo {imap: {mailbox: Inbx, "+w.account(dovecot.StartTLS, "starttls", dovecot.CAFile)+"}, output: {queue: other}}")
	server := w.serve("-f", "ws")
	w.shows(`^m +False .*certificate of \S+ is not trusted.*\ntypo +False .*doesn't exist: Inbx`, "get", "workers", "-o", "wide")
	w.write("ws/password", "a-wrong-password")
	trust(dovecot.CAFile)
	w.shows(`^m +False .*log in as desk@example.com: .*Authentication failed`, "get", "workers", "-o", "wide")
	w.write("ws/password", mailtest.Password)
	w.awaitSubjects("m", "first")

	dovecot.Stop()
	w.shows(`^m +False .*connection`, "get", "workers", "-o", "wide")
	dovecot.Restart()
	dovecot.Deliver(letter("huge")+strings.Repeat(strings.Repeat("x", 1023)+"\n", 50<<10), letter("after"))
	w.awaitSubjects("m", "first", "after")
	server.kill()
	w.serve("-f", "ws")
	w.run("trigger", "worker/m")
	w.shows(`ItemsLeftOut.*"huge".*limit of 50 MiB, and stays in the mailbox`, "describe", "worker/m")
	dovecot.Delete(2)
	w.eventually("the worker to be well", func() bool {
		m := items[api.Worker](w, "workers")[0]
		return api.IsReady(&m) && !strings.Contains(fmt.Sprint(m.Status.Conditions), "ItemsLeftOut")
	})
	if strings.Contains(server.log(), mailtest.Password) {
		t.Error("the password is in the log")
	}
}

func TestMailboxWaitsForAFullQueue(t *testing.T) {
	t.Parallel()
	w, dovecot := newWorkspace(t), mailtest.NewDovecot(t)
	dovecot.Deliver(letter("one"), letter("two"), letter("three"))
	account := w.account(dovecot.Implicit, "implicit", dovecot.CAFile)
	w.declare("Worker m {imap: {markSeen: true, "+account+"}, interval: 100ms, output: {queue: q}}",
		"Queue q {maxDepth: 1}", "Curing c {agent: a, queue: q}")
	w.model.Hold()
	w.serve("-f", "ws")
	w.shows(`ItemsLeftOut.*maxDepth`, "describe", "worker/m")
	if read := dovecot.CountRead(); read == 3 {
		t.Error("a message is marked as read before it is stored")
	}
	w.model.Release()
	wantParts(t, strings.Join(w.answersOf("c", 3), ""), "About one", "About two", "About three")
}

// mailStock delivers n messages, and returns their subjects.
func mailStock(dovecot mailtest.Dovecot, prefix string, n int) (subjects []string) {
	var messages []string
	for i := range n {
		subjects = append(subjects, fmt.Sprint(prefix, i))
		messages = append(messages, letter(subjects[i]))
	}
	dovecot.Deliver(messages...)
	return subjects
}

func TestMailboxLosesAndDoublesNothingToKills(t *testing.T) {
	t.Parallel()
	w, dovecot := newWorkspace(t), mailtest.NewDovecot(t)
	subjects := mailStock(dovecot, "m", 200)
	account := w.account(dovecot.Implicit, "implicit", dovecot.CAFile)
	w.declare("Worker m {imap: {markSeen: true, " + account + "}, output: {queue: q}}")
	for range 4 {
		before := dovecot.CountRead()
		server := w.serve("-f", "ws")
		w.eventually("some more messages", func() bool { return dovecot.CountRead() > min(before, len(subjects)-1) })
		server.kill()
	}
	w.serve("-f", "ws")
	w.eventually("all to be marked as read", func() bool { return dovecot.CountRead() == len(subjects) })
	w.awaitSubjects("m", subjects...)
}

func TestMailboxPassesToTheNextLeader(t *testing.T) {
	all := machines(t, "a", "b")
	a, b, dovecot := all[0], all[1], mailtest.NewDovecot(t)
	a.declare("Worker m {imap: {" + a.account(dovecot.Implicit, "implicit", dovecot.CAFile) + "}, output: {queue: q}}")
	leader := a.serve()
	b.serve()
	a.run("apply", "-f", "ws")
	b.shows(`a +True .*\n +b +Unknown +Standby`, "describe", "worker/m")
	subjects := mailStock(dovecot, "early", 30)
	b.eventually("a message", func() bool { return len(b.hidesOf("m")) > 0 })
	leader.kill()
	subjects = append(subjects, mailStock(dovecot, "late", 3)...)
	b.awaitSubjects("m", subjects...)
}
