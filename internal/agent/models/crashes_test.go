package models

import (
	"errors"
	"testing"
	"time"

	"leather/api"
	"leather/llm"
)

// fragile adds Model "a", whose server fails everything for ten seconds once it has been sent "poison".
func (b *rig) fragile(failure error) {
	f := b.add("a", api.ModelSpec{Model: "m"})
	f.fail = func(string, string) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		for i, text := range f.calls {
			if text == "poison" && time.Since(f.start)-f.at[i] < 10*time.Second {
				return failure
			}
		}
		return nil
	}
}

func TestARequestThatCrashesTheServer(t *testing.T) {
	runWithPool(t, "is a suspect the second time, and fails the third, without its neighbour", func(t *testing.T, b *rig) {
		b.fragile(unreachable)
		for _, suspect := range []bool{false, true} {
			neighbour := b.start(t.Context(), Caller{Run: "good"}, asking("x"))
			_, err := b.Client("a", Caller{Run: "bad"}).Complete(t.Context(), asking("poison"), nil)
			outage, _ := errors.AsType[*llm.OutageError](err)
			check(t, suspect, outage.Suspect)
			check(t, llm.Unreachable, <-neighbour)
			time.Sleep(time.Minute)
		}
		bad := b.start(t.Context(), Caller{Run: "bad"}, asking("poison"))
		check(t, llm.Unreachable, <-b.start(t.Context(), Caller{Run: "good"}, asking("x")))
		check(t, `model "a": refused; the server went down 3 times in a row on this request, `+
			`so check its size and content`, <-bad)
		time.Sleep(time.Minute)
		check(t, "m", <-b.start(t.Context(), Caller{Run: "good"}, asking("x")))
		check(t, map[string]int{"bad": 3}, b.trips)
	})
	for _, reason := range []string{llm.Overloaded, llm.KeyRejected, llm.NoCredit} {
		runWithPool(t, "is not one that keeps meeting "+reason, func(t *testing.T, b *rig) {
			b.fragile(&llm.OutageError{Reason: reason})
			for range 2 * maxTrips {
				check(t, reason, <-b.start(t.Context(), Caller{Run: "r"}, asking("poison")))
				time.Sleep(time.Minute)
			}
		})
	}
}
