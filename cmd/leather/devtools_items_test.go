//go:build peers

package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/store"
)

// within finds what a path names in the card or the row that has a key.
func within(key, path string) string { return fmt.Sprintf(`//*[@data-key=%q]//%s`, key, path) }

// cardsAre waits for the view to have that many cards, and returns their keys.
func (b *browser) cardsAre(n int) (keys []string) {
	b.t.Helper()
	b.eventually(fmt.Sprint(n, " cards"), func() bool {
		keys = evaluate[[]string](b, `[...document.querySelectorAll('article')].map((card) => card.dataset.key)`)
		return len(keys) == n
	})
	return keys
}

func (o *office) queuesOfItems() map[string]string {
	queues := map[string]string{}
	for _, it := range o.queued() {
		queues[it.ID] = it.Queue
	}
	return queues
}

func TestDevToolsTendItemsOneByOne(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.serve(withAPI...)
	o.run("suspend", "curing/job")
	for _, text := range []string{"first", "<b>second</b>", "third", "fourth"} {
		o.ingest("job", text)
	}
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	b.visit("#/resources/queues/inbox")
	b.sees("curing/job is suspended")
	ids := b.cardsAre(4)
	b.typeIn(within(ids[1], "summary"), "\r")
	b.sees("<b>second</b>")

	b.clickOn(within(ids[1], `button[.="Move"]`))
	b.sees("name the queue")
	b.typeIn(within(ids[1], "input"), "later\t\r")
	b.sees("Move " + ids[1] + " to later?")
	// The list moves while the question is open.
	o.run("queue", "remove", ids[0], "--yes")
	b.cardsAre(3)
	b.click("Yes, move")
	b.cardsAre(2)
	b.typeIn(within(ids[3], `button[.="Remove"]`), "\r")
	b.sees("Delete " + ids[3] + "?")
	b.click("Yes, remove")
	b.cardsAre(1)
	o.same("the items", map[string]string{ids[1]: "later", ids[2]: "inbox"}, o.queuesOfItems())

	b.visit("#/resources/queues/later")
	b.sees(`Nothing takes the items of the queue "later".`)
}

func TestDevToolsRequeueNoLetterThatSlidUnderThePointer(t *testing.T) {
	o := newOffice(t, officeSpecs{queue: "maxAttempts: 1"})
	o.model.Reply(modeltest.Refusing(http.StatusBadRequest, "the model is sulking"))
	o.serve(withAPI...)
	for i := range 3 {
		o.ingest("job", fmt.Sprint(i))
	}
	b := o.browse(o.run("ui"))
	b.click("Dead letters")
	b.sees("3 dead letters")
	ids := b.cardsAre(3)
	o.model.Reply(errands())
	at := b.middleOf(`(//article//button[contains(@class, "primary")])[2]`)
	b.pointAt(at)
	o.run("queue", "remove", ids[0], "--yes")
	b.cardsAre(2)
	b.clickAt(at)
	b.sees("nothing was done")
	o.same("the items", map[string]string{ids[1]: "inbox-dlq", ids[2]: "inbox-dlq"}, o.queuesOfItems())

	failed := o.queued()[0].Run
	b.typeIn(within(ids[1], `button[.="Start over"]`), "\r")
	b.click("Yes, start over")
	if run := o.await(1, api.Succeeded); run.Name == failed {
		t.Errorf("%s went on, and did not start over", failed)
	}
	o.same("the letter that is left", ids[2:], b.cardsAre(1))
}

func TestDevToolsPageThroughItemsAndSayWhyTheyWait(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.controlFlow("rate: 1/d")
	o.model.Reply(errands())
	o.serve(withAPI...)
	o.ingest("job", "spends the rate")
	o.await(1, api.Succeeded)
	var many store.Submission
	for i := range 52 {
		many.Items = append(many.Items, api.Item{Queue: "inbox", Payload: fmt.Appendf(nil, `{"n": %d}`, 1000+i)})
	}
	_, err := o.store.Submit(t.Context(), many)
	must(t, err)
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	b.visit("#/resources/queues/inbox")
	b.sees("The rate of 1/d is spent until")
	first := b.cardsAre(50)
	// The next page follows an item that is no longer there.
	next := evaluate[string](b, `document.querySelector('.pager a').hash`)
	o.run("queue", "remove", first[49], "--yes")
	b.visit(next)
	last := b.cardsAre(2)[1]
	b.clickOn(within(last, "summary"))
	b.has("[aria-label=Payload]", "1051")
}

func TestDevToolsShowAnItemsInputAsAHideIsShown(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.serve(withAPI...)
	o.run("suspend", "curing/job")
	o.ingest("job", sample(t, "sideways.png"))
	o.ingest("job", "\x00\x01\x02\x03\xff\xfe\x00\x00\x01\x01\x01")
	o.ingest("job", strings.Repeat("a long line\n", 100000))
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	b.visit("#/resources/queues/inbox")
	ids := b.cardsAre(3)
	open := func(id string) (card string) {
		card = fmt.Sprintf("article[data-key=%q]", id)
		b.enter(card, "Content")
		return card
	}
	b.showsPicture(open(ids[0]))
	b.has(open(ids[1]), "cannot show a model")
	b.has(open(ids[2]), "Load all of it")
}

func TestDevToolsOfferEveryQueueThatHasDeadLetters(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	var dead store.Submission
	for range 51 {
		dead.Items = append(dead.Items, api.Item{Queue: "inbox-dlq", Payload: []byte(`{}`)})
	}
	dead.Items = append(dead.Items, api.Item{Queue: "rare-dlq", Payload: []byte(`{}`)})
	_, err := o.store.Submit(t.Context(), dead)
	must(t, err)
	o.serve(withAPI...)
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	for _, address := range []string{"#/deadletters", "#/deadletters?queue=rare-dlq"} {
		b.visit(address)
		o.same(address, []string{"", "inbox-dlq", "rare-dlq"},
			evaluate[[]string](b, `[...document.querySelector('select[name=queue]').options].map((option) => option.value)`))
	}
}
