package main

import (
	"os"
	"testing"

	"leather/internal/dev/chattest"
)

func TestAssistantExampleOnTelegram(t *testing.T) {
	p, telegram := onTelegram(t)
	p.env = append(p.env, "TELEGRAM_TOKEN="+chattest.TelegramToken)
	must(t, os.CopyFS(p.path("ws"), os.DirFS("../../examples/assistant")))
	p.listen("--set", "user="+owner, "--set", "telegram="+p.url)

	telegram.Say(from(owner, "Put oat milk and coffee on my shopping list."))
	offer := p.buttons()
	telegram.Press(owner, offer, offer.Data("Approve"))
	p.message("on your shopping list")
	p.same("the list", "- oat milk\n- coffee\n", p.textOf("ws/notes/shopping.md"))
}
