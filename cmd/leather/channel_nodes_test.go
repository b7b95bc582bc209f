//go:build peers

package main

import (
	"fmt"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/chattest"
	"leather/internal/dev/pgtest"
)

func TestChannelRunsEachMessageOnceOnSeveralNodes(t *testing.T) {
	t.Run("telegram", func(t *testing.T) {
		p, telegram := onTelegram(t)
		outliveTheLeader(p, telegram.Say, telegram.Press, telegram.LoseConfirmations)
	})
	t.Run("slack", func(t *testing.T) {
		p, slack := onSlack(t)
		outliveTheLeader(p, func(in chattest.Incoming) { slack.Say(in) }, slack.Press, slack.LoseConfirmations)
	})
}

// outliveTheLeader kills the leader with a run parked and all messages unconfirmed, so that the next leader gets them again.
func outliveTheLeader(p *phone, say func(chattest.Incoming), press func(string, chattest.Message, string), forget func(bool)) {
	p.useStore(pgtest.URL(p.t))
	p.declareChannel(allowed + ", agent: clerk")
	p.run("apply", "-f", "ws")
	nodes := p.startNodes("a b c")
	p.channelIs("Ready")
	forget(true)
	var said []string
	for i := range 5 {
		said = append(said, fmt.Sprint(i))
		say(from(owner, said[i]))
	}
	p.message("Heard " + strings.Join(said, "+") + ".")
	say(from(owner, "write this"))
	offer := p.buttons()
	p.sent()

	for _, node := range items[api.Node](p.workspace, "nodes") {
		if node.Leader {
			nodes[node.Name].kill()
		}
	}
	forget(false)
	press(owner, offer, offer.Data("Approve"))
	say(from(owner, "last"))
	p.message("Heard 0+1+2+3+4+write this+last.")
	p.message("Approved by")
	p.same("the file", "this", p.note())
	p.wantModelCalls(8)
	p.same("messages", 8, len(p.service.Messages()))
	p.neverWarned("Conflict|RunFailed|DeliveryFailed")
}
