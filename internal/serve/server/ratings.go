package server

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/store"
)

// ratings lists those of a run.
func (s *Server) ratings(w http.ResponseWriter, r *http.Request) error {
	read := s.opts.Store.Read(r.Context())
	run, err := read.Run(r.PathValue("name"))
	if err != nil {
		return err
	}
	ratings, err := read.RatingsOf(run.Name)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, append([]*api.Rating{}, ratings...))
}

// defaultRatings is how many ratings are listed unless the request has a limit.
const defaultRatings = 100

// allRatings lists the newest of all runs, and counts the rated runs of each revision.
func (s *Server) allRatings(w http.ResponseWriter, r *http.Request) error {
	limit, err := countParam(r, "limit", defaultRatings)
	if err != nil {
		return err
	}
	read, params := s.opts.Store.Read(r.Context()), r.URL.Query()
	filter := store.RatingFilter{Agent: params.Get("agent"), Verdict: params.Get("verdict")}
	if before := params.Get("before"); before != "" {
		filter.Before, err = time.Parse(time.RFC3339, before)
		if err != nil {
			return Refuse(http.StatusBadRequest, "before %q is not a time such as 2026-01-31T00:00:00Z", before)
		}
	}
	newest, err := read.NewestRatings(filter, limit)
	if err != nil {
		return err
	}
	counts, err := read.RatingCounts(filter.Agent, time.Time{})
	if err != nil {
		return err
	}
	all := wire.Ratings{Newest: make([]wire.Rating, len(newest)), Revisions: make([]wire.RatedRevision, len(counts))}
	for i, rating := range newest {
		run, err := read.Run(rating.Run)
		if err != nil {
			return err
		}
		all.Newest[i] = wire.Rating{Rating: *rating, Rated: wire.Rated{Agent: run.Agent, Owner: run.Owner}}
	}
	for i, c := range counts {
		all.Revisions[i] = wire.RatedRevision{Rated: wire.Rated{Agent: c.Agent, Owner: c.Owner}, RevisionRatings: c.RevisionRatings}
	}
	return reply(w, http.StatusOK, all)
}

// rate stores the caller's rating of a run.
func (s *Server) rate(w http.ResponseWriter, r *http.Request) error {
	var body wire.Rate
	if err := readJSON(w, r, &body); err != nil {
		return err
	}
	rating, err := s.callersRating(r, body.By)
	if err != nil {
		return err
	}
	rating.Verdict, rating.Expect, rating.Note = body.Verdict, strings.TrimSpace(body.Expect), strings.TrimSpace(body.Note)
	if err := rating.Check(); err != nil {
		return Refuse(http.StatusBadRequest, "%v", err)
	}
	if err := s.opts.Store.Rate(r.Context(), rating); err != nil {
		return err
	}
	return reply(w, http.StatusOK, rating)
}

// unrate withdraws the caller's rating of a run, or all of its ratings.
func (s *Server) unrate(w http.ResponseWriter, r *http.Request) error {
	var body wire.Unrate
	if err := readJSON(w, r, &body); err != nil {
		return err
	}
	rating, err := s.callersRating(r, body.By)
	if err != nil {
		return err
	}
	if body.All && Caller(r.Context()).Scope != api.ScopeAdmin {
		return Refuse(http.StatusForbidden, "only an admin may withdraw the ratings of others")
	}
	if body.All {
		rating.Rater = ""
	}
	if err := s.opts.Store.WithdrawRating(r.Context(), rating.Run, rating.Rater); err != nil {
		return err
	}
	return reply(w, http.StatusOK, struct{}{})
}

// callersRating returns a blank rating of the run that a request names, if its caller may see that.
// A token with a name is one rater, whatever name it claims.
func (s *Server) callersRating(r *http.Request, claimed string) (*api.Rating, error) {
	run, err := s.opts.Store.Read(r.Context()).Run(r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	caller := Caller(r.Context())
	if !caller.MaySee(run.AskedBy, run.CreationTimestamp) {
		return nil, fmt.Errorf("%s %q %w", strings.ToLower(api.KindRun), run.Name, store.ErrNotFound)
	}
	const maxNameBytes = 256
	if len(claimed) > maxNameBytes {
		return nil, Refuse(http.StatusBadRequest, "by is a name of at most %d bytes", maxNameBytes)
	}
	rating := &api.Rating{Run: run.Name, Rater: "user/" + cmp.Or(claimed, "api"), By: newAction(r, wire.Action{By: claimed}).By}
	if caller.Name != "" {
		rating.Rater = "token/" + caller.Name
	}
	return rating, nil
}

// addRatings gives each row of top the ratings of its revisions.
func addRatings(rows []wire.AgentUsage, counts []*store.RatingCount) {
	for i := range rows {
		row := &rows[i]
		for _, c := range counts {
			if c.Agent == row.Agent && (c.Agent != "" || c.Owner.String() == row.Owner) {
				row.Ratings = append(row.Ratings, c.RevisionRatings)
			}
		}
	}
}
