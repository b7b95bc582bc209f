package server

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/internal/work/ask"
	"leather/internal/work/intake"
	"leather/store"
)

// longestWait bounds the parameter wait.
const longestWait = time.Hour

func (s *Server) asker(r *http.Request) (Asker, error) {
	catalog, err := s.catalog(r)
	return Asker{ask.Tracker{Store: s.opts.Store, Catalog: catalog}}, err
}

// ask stores a message, and answers as [Server.outcome] does.
func (s *Server) ask(w http.ResponseWriter, r *http.Request) error {
	wait, err := waitOf(r)
	if err != nil {
		return err
	}
	var body wire.Ask
	if err := readJSON(w, r, &body); err != nil {
		return err
	}
	asker, err := s.asker(r)
	if err != nil {
		return err
	}
	body.Source = "api"
	id, err := asker.Submit(r.Context(), body.To, body.Message)
	if err != nil {
		return err
	}
	answer := s.await(r, asker.Tracker, id, wait)
	return replyWithOutcome(w, answer, answer)
}

// outcome says where the work on a hide stands: at once, when it ends or a wait is over, or with follow at each change.
func (s *Server) outcome(w http.ResponseWriter, r *http.Request) error {
	wait, err := waitOf(r)
	if err != nil {
		return err
	}
	tracker, id, err := s.visibleWork(r)
	if err != nil {
		return err
	}
	tracker.FirstStage = flag(r, "firstStage")
	if flag(r, "follow") {
		return s.followOutcome(w, r, tracker, id)
	}
	answer := s.await(r, tracker, id, wait)
	return replyWithOutcome(w, answer, answer)
}

func (s *Server) followOutcome(w http.ResponseWriter, r *http.Request, tracker ask.Tracker, id string) error {
	ctx, cancel := UntilShutdown(r.Context())
	defer cancel()
	st := &stream{w: w}
	_, err := tracker.Follow(ctx, id, func(o ask.Outcome) error {
		if err := st.send(o); err != nil {
			return err
		}
		if s.opts.Live == nil {
			return errDone // Nothing works on it.
		}
		return st.flush()
	})
	if st.started {
		return nil // The caller sees that the last line is not the end.
	}
	return err
}

// withdraw cancels what is left of the work on a hide.
func (s *Server) withdraw(w http.ResponseWriter, r *http.Request) error {
	tracker, id, err := s.visibleWork(r)
	if err != nil {
		return err
	}
	if err := tracker.Cancel(r.Context(), id, "cancelled by "+newAction(r, wire.Action{By: "its asker"}).By); err != nil {
		return err
	}
	return reply(w, http.StatusOK, struct{}{})
}

// visibleWork returns the hide that a request names, if its caller may see the work on that.
func (s *Server) visibleWork(r *http.Request) (tracker ask.Tracker, id string, err error) {
	hide, err := s.opts.Store.Read(r.Context()).Hide(r.PathValue("name"))
	if err != nil {
		return tracker, "", err
	}
	if !Caller(r.Context()).MaySee(hide.Details[intake.DetailAskedBy], hide.CreationTimestamp) {
		return tracker, "", fmt.Errorf("hide %q %w", hide.Name, store.ErrNotFound)
	}
	asker, err := s.asker(r)
	return asker.Tracker, hide.Name, err
}

func waitOf(r *http.Request) (time.Duration, error) {
	if !r.URL.Query().Has("wait") {
		return 0, nil
	}
	wait, err := time.ParseDuration(r.URL.Query().Get("wait"))
	if err != nil || wait < 0 || wait > longestWait {
		return 0, Refuse(http.StatusBadRequest, "wait is a time such as 30s or 5m, and at most %s", api.Duration(longestWait))
	}
	return wait, nil
}

// await returns the outcome once the work has ended or the wait is over.
// It cannot fail, as the caller must learn what was stored.
func (s *Server) await(r *http.Request, tracker ask.Tracker, id string, wait time.Duration) wire.Answer {
	if wait > 0 && s.opts.Live != nil {
		running, stop := UntilShutdown(r.Context())
		defer stop()
		ctx, cancel := context.WithTimeout(running, wait)
		defer cancel()
		_, _ = tracker.Follow(ctx, id, func(ask.Outcome) error { return nil }) // The look that follows meets any fault again.
	}
	outcome, err := tracker.Outcome(r.Context(), id)
	if err != nil {
		outcome = ask.Outcome{ID: id, Leg: ask.Leg{State: ask.Queued, Why: s.opts.Secrets.Scrub(err.Error())}}
	}
	answer := wire.Answer{Outcome: outcome}
	switch {
	case !outcome.Ended() && kubernetesRoute(r):
		answer.URL = wire.Prefix + "/outcomes/" + url.PathEscape(id)
	case !outcome.Ended():
		answer.URL = wire.IntakePath + "/" + url.PathEscape(id)
	case outcome.State != api.Succeeded:
		answer.Error = outcome.Err().Error()
	}
	return answer
}

// replyWithOutcome sends a body under the status code of the answer in it.
func replyWithOutcome(w http.ResponseWriter, answer wire.Answer, body any) error {
	code := http.StatusAccepted
	switch answer.State {
	case api.Succeeded:
		code = http.StatusOK
	case api.Failed:
		code = http.StatusUnprocessableEntity
	case api.Cancelled, ask.Dropped:
		code = http.StatusConflict
	default:
		w.Header().Set("Location", answer.URL)
	}
	return reply(w, code, body)
}
