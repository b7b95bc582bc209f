package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"leather/api"
)

var inbox = Want{Selector: Selector{Queue: "inbox"}, Concurrency: 3}

func claimFor(want Want, limit int) Claim {
	return Claim{
		Plan: func(Reader) (Want, int, error) { return want, limit, nil },
		NewRun: func(_ Reader, items []*Item) (NewRun, error) {
			run := api.Run{Agent: "a", Queue: items[0].Queue, Hides: []string{items[0].Hide}}
			return NewRun{Run: run, Definition: NewBlob([]byte("{}"))}, nil
		},
	}
}

func (o opened) claim(want Want, limit int) (claimed Claimed) {
	o.t.Helper()
	o.must(o.Claim(o.t.Context(), claimFor(want, limit), &claimed))
	return claimed
}

func (o opened) settle(s Settlement) (settled Settled) {
	o.t.Helper()
	o.must(o.Settle(o.t.Context(), s, &settled))
	return settled
}

// submit stores a hide of that name, which is also its content, with an item on the inbox.
func (o opened) submit(name string) {
	o.t.Helper()
	_, err := o.Submit(o.t.Context(), submission(name))
	o.must(err)
}

func submission(name string) Submission {
	hide := NewHide{Hide: api.Hide{Header: api.NewHeader(api.KindHide, name)}, Content: NewBlob([]byte(name))}
	return Submission{Hides: []NewHide{hide}, Items: []api.Item{{ID: name, Queue: "inbox", Hide: name}}}
}

func (o opened) counts(queue string) Counts {
	o.t.Helper()
	counts, err := o.Read(o.t.Context()).Count(Selector{Queue: queue})
	o.must(err)
	return counts
}

func inputsOf(claimed Claimed) (contents []string) {
	for _, lease := range claimed.Leases {
		for _, in := range lease.Inputs {
			contents = append(contents, string(in.Content))
		}
	}
	return contents
}

func TestAClaimTakesItemsInOrderUpToTheConcurrency(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s := openAt(t, at)
		for i := range 5 {
			s.submit(fmt.Sprint("h", i))
		}
		first, second, third := s.claim(inbox, 2), s.claim(inbox, 2), s.claim(inbox, 2)
		s.equal([][]string{{"h0", "h1"}, {"h2"}, nil}, [][]string{inputsOf(first), inputsOf(second), inputsOf(third)})
		s.equal([]bool{true, false}, []bool{first.More, second.More})
		s.equal(Counts{Waiting: 2, Running: 3}, s.counts("inbox"))
	})
}

func TestAReleasedRunIsResumedWhenItIsDue(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s := openAt(t, at)
		s.submit("soon")
		s.submit("late")
		leases := s.claim(inbox, 2).Leases
		for i, delay := range []time.Duration{0, time.Hour} {
			leases[i].Run.Phase = api.Waiting
			s.settle(Settlement{Run: leases[i].Run, Items: leases[i].Items, Disposition: Release, Delay: delay})
		}
		again := s.claim(inbox, 2)
		s.equal(1, len(again.Leases))
		resumed := again.Leases[0]
		s.equal([]any{true, leases[0].Run.Name, api.Running}, []any{resumed.Resumed, resumed.Run.Name, resumed.Run.Phase})
		s.equal(true, again.Due.After(s.Now().Add(59*time.Minute)))
	})
}

func TestASettlementIsStoredWholeOrNotAtAll(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s := openAt(t, at)
		s.submit("input")
		lease := s.claim(inbox, 1).Leases[0]
		usage := api.Usage{PromptTokens: 7, CompletionTokens: 3}
		lease.Run.Phase, lease.Run.Usage = api.Succeeded, usage
		settlement := Settlement{Run: lease.Run, Items: lease.Items}
		settlement.Progress = Progress{Steps: []json.RawMessage{[]byte(`"last"`)}, Usage: usage}
		settlement.Effects.Enqueue = []api.Item{{Queue: "next"}}
		answer := NewHide{Content: NewBlob([]byte("answer"))}
		answer.Name, answer.Details = "input", map[string]string{"run": lease.Run.Name}
		stored := func() []any {
			r := s.Read(t.Context())
			steps, stepsErr := r.Steps(lease.Run.Name, 0)
			tally, tallyErr := r.Tally(TallyFilter{})
			hides, hidesErr := r.HidesFrom(lease.Run.Name)
			s.must(errors.Join(stepsErr, tallyErr, hidesErr))
			return []any{len(steps), tally, len(hides), s.counts("inbox").Running, s.counts("next").Waiting}
		}

		settlement.Effects.Hides = []NewHide{answer} // Its name is taken.
		s.equal(true, s.Settle(t.Context(), settlement, nil) != nil)
		s.equal([]any{0, Tally{Started: 1}, 0, 1, 0}, stored())

		settlement.Effects.Hides[0].Name = "answer"
		s.settle(settlement)
		s.equal([]any{1, Tally{Started: 1, Succeeded: 1, Usage: usage}, 1, 0, 1}, stored())
	})
}

func TestACancelledRunKeepsItsUsageAndHasNoEffects(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s := openAt(t, at)
		s.submit("input")
		lease := s.claim(inbox, 1).Leases[0]
		s.must(s.CancelRuns(t.Context(), "no", func(Reader) ([]string, error) { return []string{lease.Run.Name}, nil }))
		usage := api.Usage{PromptTokens: 7}
		lease.Run.Phase, lease.Run.Usage = api.Succeeded, usage
		settlement := Settlement{Run: lease.Run, Items: lease.Items, Progress: Progress{Usage: usage}}
		settlement.Effects.Enqueue = []api.Item{{Queue: "next"}}
		s.equal(Settled{Cancelled: true}, s.settle(settlement))

		run, err := s.Read(t.Context()).Run(lease.Run.Name)
		s.must(err)
		tally, err := s.Read(t.Context()).Tally(TallyFilter{})
		s.must(err)
		s.equal([]any{api.Cancelled, usage, Tally{Started: 1, Failed: 1, Usage: usage}}, []any{run.Phase, run.Usage, tally})
		s.equal([]Counts{{}, {}}, []Counts{s.counts("inbox"), s.counts("next")})
	})
}

func TestARedeliveryIsAnsweredEvenWhenTheQueueIsFull(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s, full := openAt(t, at), errors.New("full")
		deliver := func(name, key string, refusal error) (Submitted, error) {
			sub := submission(name)
			sub.Delivery, sub.RememberFor = SeenKey{Scope: "hook", Key: key, Note: name}, time.Hour
			sub.Admit = func(Reader) error { return refusal }
			return s.Submit(t.Context(), sub)
		}
		_, err := deliver("first", "1", nil)
		s.must(err)
		for _, refusal := range []error{nil, full} {
			again, err := deliver("again", "1", refusal)
			s.must(err)
			s.equal(Submitted{Duplicate: true, Note: "first"}, again)
		}
		_, err = deliver("second", "2", full)
		s.equal(true, errors.Is(err, full))
		_, err = deliver("second", "2", nil)
		s.must(err)
		s.equal(2, s.counts("inbox").Waiting)
	})
}

func TestAWorkerTakesOverSeenKeysWithTheirNotes(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s := openAt(t, at)
		for _, key := range []SeenKey{
			{Scope: "worker/old", Key: "k", Note: "first"},
			{Scope: "worker/old", Key: "k", Note: "second", Replace: true},
			{Scope: "worker/new", Key: "k", Note: "own"},
		} {
			s.settle(Settlement{Effects: Effects{Seen: []SeenKey{key}}})
		}
		s.must(s.StartWorker(t.Context(), "new", func(Reader) (string, Effects, error) { return "old", Effects{}, nil }))
		note, _, err := s.Read(t.Context()).Seen("worker/new", "k")
		s.must(err)
		s.equal("second", note)
	})
}

func TestEveryChangeToARecordGetsAHigherVersion(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s := openAt(t, at)
		r := s.Read(t.Context())
		s.submit("deleted")
		version, err := r.RecordVersion()
		s.must(err)
		// SQLite would give the next hide the number of the deleted one.
		s.must(s.DeleteHide(t.Context(), "deleted"))
		s.submit("later")
		changed, err := r.Hides(HideFilter{Page: Page{ChangedAfter: version}})
		s.must(err)
		s.equal([]string{"later"}, sortedNames(changed))
	})
}

func TestVersionsGoOnAboveWhatAnOlderLeatherHasWritten(t *testing.T) {
	s := openIn(t, t.TempDir())
	s.submit("first")
	s.write(func(tx *txn) error {
		return tx.exec(`INSERT INTO hides (id, created_at, size, digest, kind, source, details)
			VALUES ('older', 1, 0, '', '', '', '{}')`)
	})
	s.submit("last")
	hides, err := s.Read(t.Context()).Hides(HideFilter{Page: Page{Limit: 1}})
	s.must(err)
	s.equal([]string{"last"}, sortedNames(hides))
}

func TestAChildThatCameAfterItsParentsCancellationIsCancelledToo(t *testing.T) {
	s := openIn(t, t.TempDir())
	parent := s.start(api.Run{}, "")
	s.must(s.CancelRuns(t.Context(), "no", func(Reader) ([]string, error) { return []string{parent.Name}, nil }))
	child := s.start(api.Run{Parent: parent.Name, Root: parent.Name}, "")
	s.settle(Settlement{Run: parent})
	stored, err := s.Read(t.Context()).Run(child.Name)
	s.must(err)
	s.equal(api.Cancelled, stored.Phase)
}

func TestARefundLetsAnItemStartAgainWithinItsFiring(t *testing.T) {
	s := openIn(t, t.TempDir())
	s.submit("input")
	s.settle(Settlement{Effects: Effects{Marks: map[string]any{"credit": 1}}})
	claim := claimFor(inbox, 1)
	claim.Credit = "credit"
	for _, refund := range []string{"credit", ""} {
		var claimed Claimed
		s.must(s.Claim(t.Context(), claim, &claimed))
		lease := claimed.Leases[0]
		lease.Run.Phase = api.Failed
		s.settle(Settlement{Run: lease.Run, Items: lease.Items, Disposition: Release, RefundCredit: refund})
	}
	var claimed Claimed
	s.must(s.Claim(t.Context(), claim, &claimed))
	s.equal(0, len(claimed.Leases))
}
