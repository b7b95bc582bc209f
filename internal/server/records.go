package server

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"leather/api"
	"leather/internal/work"
	"leather/store"
)

// journal writes a run's steps, one to a line. With follow, it goes on until the run has ended.
func (s *Server) journal(w http.ResponseWriter, r *http.Request) error {
	st, sent := &stream{w: w}, 0
	follow := flag(r, "follow") && s.opts.Live != nil
	err := s.follow(r.Context(), st, func(read store.Reader) error {
		// The phase is read first: a run that has ended has all its steps.
		run, err := read.Run(r.PathValue("name"))
		if err != nil {
			return err
		}
		steps, err := read.Steps(run.Name, sent)
		for _, step := range steps {
			if sent++; err == nil {
				err = st.send(step)
			}
		}
		if err == nil && (!follow || run.Phase.Final()) {
			return errDone
		}
		return err
	}, store.Records)
	if err != nil && st.started {
		s.opts.Log.Debug("journal cut short", "run", r.PathValue("name"), "error", err)
		return nil
	}
	return err
}

// given returns what a run was started with.
func (s *Server) given(w http.ResponseWriter, r *http.Request) error {
	given, err := work.GivenTo(s.opts.Store.Read(r.Context()), r.PathValue("name"))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, given)
}

func (s *Server) content(w http.ResponseWriter, r *http.Request) error {
	read := s.opts.Store.Read(r.Context())
	hide, err := read.Hide(r.PathValue("name"))
	if err != nil {
		return err
	}
	data, err := read.Content(hide.Digest)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data) // a caller may stop reading early
	return nil
}

// top adds up the stored runs of each agent.
func (s *Server) top(w http.ResponseWriter, r *http.Request) error {
	var filter store.RunFilter
	if text := r.URL.Query().Get("since"); text != "" {
		since, err := time.ParseDuration(text)
		if err != nil || since <= 0 {
			return Refuse(http.StatusBadRequest, "since %q is not a duration such as 24h", text)
		}
		filter.Since = time.Now().Add(-since)
	}
	runs, err := s.opts.Store.Read(r.Context()).Runs(filter)
	if err != nil {
		return err
	}
	byAgent := map[string][]*api.Run{}
	for _, run := range runs {
		byAgent[run.Agent] = append(byAgent[run.Agent], run)
	}
	rows := []AgentUsage{}
	for _, agent := range slices.Sorted(maps.Keys(byAgent)) {
		rows = append(rows, usageOf(agent, byAgent[agent]))
	}
	return reply(w, http.StatusOK, rows)
}

func usageOf(agent string, runs []*api.Run) AgentUsage {
	row := AgentUsage{Agent: agent, Runs: len(runs)}
	var latencies []api.Duration
	for _, run := range runs {
		row.Usage.PromptTokens += run.Usage.PromptTokens
		row.Usage.CompletionTokens += run.Usage.CompletionTokens
		row.Cost += run.Cost
		if run.Phase == api.Failed {
			row.Failed++
		}
		if run.Phase == api.Failed || run.Phase == api.Succeeded {
			latencies = append(latencies, api.Duration(run.FinishedAt.Sub(run.CreationTimestamp)))
		}
	}
	if n := len(latencies); n > 0 {
		slices.Sort(latencies)
		row.P50, row.P95 = latencies[(n*50+99)/100-1], latencies[(n*95+99)/100-1]
	}
	return row
}
