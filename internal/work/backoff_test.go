package work

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/work/intake"
	"leather/internal/work/outbox"
	"leather/store"
)

// bubble is an engine on a real store, under synctest's clock.
type bubble struct {
	*Engine
	t *testing.T
}

func inBubble(t *testing.T, test func(bubble)) {
	synctest.Test(t, func(t *testing.T) {
		b := bubble{t: t}
		st, err := store.Open(t.Context(), t.TempDir())
		b.must(err)
		defer st.Close()
		b.Engine = New(Options{Store: st, Catalog: api.NewSet(), Secrets: new(secret.Resolver), Log: slog.New(slog.DiscardHandler)})
		defer b.Close()
		test(b)
	})
}

func (b bubble) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// undelivered posts a delivery of some age that is to fail, and returns its dead letter, which must appear after just that long.
func (b bubble) undelivered(queue string, d outbox.Delivery, age, after time.Duration) *store.Item {
	b.t.Helper()
	payload, err := json.Marshal(d)
	b.must(err)
	b.must(b.store.Enqueue(b.t.Context(), api.Item{Queue: queue, Payload: payload, EnqueuedAt: time.Now().Add(-age)}))
	b.chores.Ensure("outbox", "", b.outbox.Run)
	held := func(d time.Duration) (waiting, dead []*store.Item) {
		time.Sleep(d)
		synctest.Wait()
		waiting, err := b.store.Read(b.t.Context()).Waiting(queue, 2)
		b.must(err)
		dead, err = b.store.Read(b.t.Context()).Waiting(outbox.DeadQueue, 2)
		b.must(err)
		return waiting, dead
	}
	if waiting, dead := held(after - time.Second); len(waiting) != 1 || len(dead) != 0 {
		b.t.Fatalf("a second early, %d wait and %d are dead", len(waiting), len(dead))
	}
	waiting, dead := held(time.Second)
	if len(waiting) != 0 || len(dead) != 1 || !cmp.Equal(dead[0].Payload, json.RawMessage(payload)) {
		b.t.Fatalf("on time, %d wait and these are dead: %+v", len(waiting), dead)
	}
	return dead[0]
}

func TestADeliveryIsTriedTwelveTimesAndThenKept(t *testing.T) {
	inBubble(t, func(b bubble) {
		file, owner := filepath.Join(b.t.TempDir(), "file"), api.Ref{Kind: api.KindCuring, Name: "c"}
		b.must(os.WriteFile(file, nil, 0o600))
		// The pauses are 1 s, 2 s and so on to 512 s, and then the longest.
		d := outbox.Delivery{Type: api.OutputFile, Path: filepath.Join(file, "below"), Text: "answer", Owner: owner, Run: "r"}
		dead := b.undelivered(outbox.Queue(api.OutputFile, "x"), d, 0, 1023*time.Second+10*time.Minute)
		if dead.Attempts != 12 || dead.Run != "r" || !strings.Contains(dead.Error, "not a directory") {
			b.t.Errorf("the dead letter is %+v", dead.Item)
		}
		events, err := b.store.Read(b.t.Context()).Events(owner, store.Page{})
		if err != nil || len(events) != 1 || events[0].Reason != "DeliveryFailed" {
			b.t.Errorf("events: %+v, %v", events, err)
		}
	})
}

func TestAMessageWaitsADayForItsNotifier(t *testing.T) {
	inBubble(t, func(b bubble) {
		dead := b.undelivered(outbox.Queue(api.OutputNotify, "phone"),
			outbox.Delivery{Type: api.OutputNotify, Notifier: "phone", Text: "answer"}, 23*time.Hour+50*time.Minute, 10*time.Minute)
		if dead.Attempts != 1 || dead.Error != "notifier/phone is missing or not ready" {
			b.t.Errorf("the dead letter is %+v", dead.Item)
		}
	})
}

func TestAFailingPollBacksOffUntilItWorks(t *testing.T) {
	const m = time.Minute
	script := []struct {
		status     int
		retryAfter string
		pause      time.Duration
	}{
		{500, "", m}, {500, "", 2 * m}, {500, "", 4 * m}, {500, "", 8 * m}, {500, "", 15 * m}, {500, "", 15 * m},
		{200, "", m}, {429, "180", 3 * m}, {503, "1", 2 * m}, {429, "3600", 5 * m}, {200, "", m}, {200, "", m},
	}
	var polls atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		step := script[min(int(polls.Add(1)), len(script))-1]
		w.Header().Set("Connection", "close") // an open one would stop the bubble's clock
		w.Header().Set("Retry-After", step.retryAfter)
		w.WriteHeader(step.status)
		_, _ = w.Write([]byte("[]"))
	}))
	defer site.Close()
	inBubble(t, func(b bubble) {
		worker := &api.Worker{Header: api.NewHeader(api.KindWorker, "w")}
		worker.Spec = api.WorkerSpec{URL: api.Value{Text: site.URL}, Interval: api.Duration(m)}
		worker.UID = "first"
		api.Default(worker)
		b.must(b.store.EditResources(b.t.Context(), func(store.Reader) (store.Edit, error) {
			return store.Edit{Put: []api.Object{worker}}, nil
		}))
		poll := func() intake.PollHealth { return b.Pollers.Ensure(worker, func(store.Reader) error { return nil }) }
		poll()
		due := time.Now()
		for i, step := range script {
			time.Sleep(time.Until(due))
			synctest.Wait()
			last := poll()
			if int(polls.Load()) != i+1 || !last.At.Equal(due) || (last.Err == nil) != (step.status == http.StatusOK) {
				b.t.Fatalf("poll %d was due at %s; there were %d, and the last is %+v", i+1, due, polls.Load(), last)
			}
			due = due.Add(step.pause)
		}
	})
}
