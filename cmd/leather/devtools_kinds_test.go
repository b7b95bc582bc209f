//go:build peers

package main

import (
	"fmt"
	"strings"
	"testing"
)

// section returns the text of the one that has a title, on one line.
func (b *browser) section(title string) string {
	text := evaluate[string](b, fmt.Sprintf(`document.querySelector('section[aria-label=%q]')?.innerText ?? ''`, title))
	return strings.Join(strings.Fields(text), " ")
}

func TestDevToolsShowDropsAndForgetState(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare(`Curing c {queue: q, key: "{{input}}", dedupe: 1h, steps: [{set: {n: "len(input) * 101"}}], remember: {n: output.n}}`,
		`Lifecycle l {schedule: '0 0 29 2 *', steps: [{set: {page: "'<b>seen</b>'"}}], remember: {page: output.page}}`)
	w.serve(append(withAPI, "-f", "ws")...)
	for _, key := range []string{"disk", "disk", "disk", "cpu", "memory"} {
		w.ingest("c", key)
	}
	w.run("trigger", "lifecycle/l")
	b := w.browse(w.run("ui"))
	b.node("curing/c", "good", "2 dropped")
	w.answersOf("c", 3)
	b.visit("#/resources/curings/c?keys=2")
	wantMatch(t, b.section("Dropped by flow control"), `Deduplicated 2 .*(of key "disk" was dropped: \S+ was accepted.*){2}`)
	b.sees("The newest 2 of 3 keys")
	b.click("Show more")
	b.sees("404")

	b.typeIn(within("cpu", `button[.="Forget"]`), "\r")
	b.sees("Forget the state of cpu?")
	b.click("Yes, forget")
	b.sees("2 keys")
	wantMatch(t, w.run("describe", "curing/c"), `^State \(2 keys\):`, `disk .*404`, `memory .*606`)
	b.click("Forget all")
	b.click("Yes, forget all")
	b.eventually("no state", func() bool { return b.section("State") == "" })

	b.visit("#/resources/lifecycles/l")
	b.eventually("its state", func() bool { return strings.Contains(b.section("State"), "<b>seen</b>") })
	b.click("Forget")
	b.click("Yes, forget")
	b.eventually("no state", func() bool { return b.section("State") == "" })
}

func TestDevToolsShowAChannelsConversations(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed + ", agent: clerk")
	p.listen(withAPI...)
	telegram.Say(from(stranger, "let me in"))
	telegram.Say(from(owner, "one"))
	telegram.Say(from(owner, "two"))
	telegram.Say(from(partner, "mine"))
	p.message("Heard mine.")
	b := p.browse(p.run("ui"))
	b.node("channel/me", "good", "3 taken")
	b.visit("#/resources/channels/me")
	b.sees("Refused senders")
	wantMatch(t, b.section("Refused senders"), stranger+` User`+stranger)
	wantMatch(t, b.section("Conversations"), `Chat 23456 User23456 \(23456\) 1 .* Chat 12345 User12345 \(12345\) 2 `)

	b.typeIn(`//a[.="Chat 12345"]`, "\r")
	b.sees("Heard one+two.")
	telegram.Say(from(owner, "three"))
	b.sees("Heard one+two+three.")
	b.has("article:last-of-type [aria-label=Message]", "three")
	p.same("what was said", []string{"one", "Heard one.", "two", "Heard one+two.", "three", "Heard one+two+three."},
		evaluate[[]string](b, `[...document.querySelectorAll('content-viewer .content')].map((said) => said.innerText.trim())`))
}
