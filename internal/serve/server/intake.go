package server

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/internal/work/intake"
	"leather/internal/work/telemetry/feed"
)

// intake is POST /intake, which respects a queue's maxDepth.
func (s *Server) intake(w http.ResponseWriter, r *http.Request) error {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return Refuse(http.StatusMethodNotAllowed, "intake takes only POST")
	}
	var req intake.Request
	if s.opts.Live != nil {
		req.Hold = s.opts.Live.IntakeHold
	}
	return s.take(w, r, req, false)
}

// ingest is the route of leather ingest, whose batches go past maxDepth if they are an admin's.
func (s *Server) ingest(w http.ResponseWriter, r *http.Request) error {
	return s.take(w, r, intake.Request{IgnoreDepth: Caller(r.Context()).Scope == api.ScopeAdmin}, flag(r, "dryRun"))
}

func (s *Server) take(w http.ResponseWriter, r *http.Request, req intake.Request, dryRun bool) (err error) {
	params := r.URL.Query()
	req.Kind = params.Get("kind")
	req.Source = cmp.Or(params.Get("source"), "api")
	req.EventType = params.Get("event_type")
	req.Curing = params.Get("curing")
	req.Queue = params.Get("queue")
	req.HeldBy = params.Get("held_by")
	req.AskedBy = params.Get("asked_by")
	req.FileName = params.Get("file_name")
	req.MediaType = cmp.Or(params.Get("media_type"), r.Header.Get("Content-Type"))
	if vars := params.Get("vars"); vars != "" {
		req.Vars = api.JSONTemplate(vars)
		if !json.Valid(req.Vars) {
			return Refuse(http.StatusBadRequest, "the parameter vars must be a JSON object")
		}
	}
	if req.Kind == "" {
		return Refuse(http.StatusBadRequest, "the parameter kind is required")
	}
	wait, err := waitOf(r)
	if err != nil {
		return err
	}
	if r.ContentLength > intake.MaxBytes {
		return bodyError(&http.MaxBytesError{Limit: intake.MaxBytes})
	}
	req.Content, err = io.ReadAll(http.MaxBytesReader(w, r.Body, intake.MaxBytes))
	if err != nil {
		return bodyError(err)
	}
	asker, err := s.asker(r)
	if err != nil {
		return err
	}
	catalog := asker.Catalog
	if err := asker.admit(Caller(r.Context()), &req); err != nil {
		return err
	}
	var receipt intake.Receipt
	code := http.StatusAccepted
	if dryRun {
		code = http.StatusOK
		receipt, err = intake.Resolve(catalog, req)
	} else {
		receipt, err = intake.Submit(r.Context(), s.opts.Store, catalog, req)
	}
	if err != nil {
		return err
	}
	if s.opts.Live != nil && !dryRun {
		announce(s.opts.Live.Feed, receipt)
	}
	if dryRun || !params.Has("wait") {
		return reply(w, code, receipt)
	}
	answer := s.await(r, asker.Tracker, receipt.HideID, wait)
	return replyWithOutcome(w, answer, struct {
		intake.Receipt
		wire.Answer
	}{receipt, answer})
}

// admit puts a token's name on its input, and keeps one of the scope ask to the Curings that it may ask.
func (a Asker) admit(token api.Token, req *intake.Request) error {
	req.AskedBy = cmp.Or(token.Name, req.AskedBy)
	if token.Scope == api.ScopeAdmin {
		return nil
	}
	if req.Curing == "" || req.HeldBy != "" || req.Queue != "" && req.Queue != api.CuringQueue(a.Catalog, req.Curing) {
		return Refuse(http.StatusForbidden, "the token %q must name an exposed curing, and no route or queue", token.Name)
	}
	if req.Vars != nil {
		// Steps trust them as the owner's, for where a request goes or what a command is given.
		return Refuse(http.StatusForbidden, "the token %q may not set vars", token.Name)
	}
	_, err := a.find(token, api.Ref{Kind: api.KindCuring, Name: req.Curing})
	return err
}

func announce(f *feed.Feed, r intake.Receipt) {
	payload := feed.Payload{HideID: r.HideID, Curing: r.Curing, Queue: r.Queue}
	received := f.Publish(feed.Event{
		Kind: "intake.received", Source: "http", EntityKind: "hide", EntityID: r.HideID, Payload: payload,
	})
	if r.Queue != "" && r.HeldBy == "" {
		f.Publish(feed.Event{
			Kind: "queue.enqueue", Source: "http", EntityKind: "queue", EntityID: r.Queue, ParentSeq: received, Payload: payload,
		})
	}
}

func (s *Server) catalog(r *http.Request) (api.Catalog, error) {
	if s.opts.Live != nil && s.opts.Live.Catalog != nil {
		return s.opts.Live.Catalog, nil
	}
	resources, err := s.opts.Store.Read(r.Context()).Resources("")
	return api.NewSet(resources...), err
}
