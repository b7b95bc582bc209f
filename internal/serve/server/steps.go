package server

import (
	"net/http"

	"leather/internal/work/step"
	"leather/store"
)

// steps says how far each step of a run has got.
func (s *Server) steps(w http.ResponseWriter, r *http.Request) error {
	read := s.opts.Store.Read(r.Context())
	run, err := read.Run(r.PathValue("name"))
	if err != nil {
		return err
	}
	steps, err := step.Summarize(read, run)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, steps)
}

// step answers with all that one step has read and returned.
func (s *Server) step(w http.ResponseWriter, r *http.Request) error {
	read := s.opts.Store.Read(r.Context())
	run, err := read.Run(r.PathValue("name"))
	if err != nil {
		return err
	}
	detail, err := step.Inspect(read, run, r.PathValue("id"))
	if err != nil {
		return err
	}
	scrub := s.scrubFor(r)
	for _, content := range []*step.Content{detail.Input, detail.Result} {
		if content != nil {
			content.Data = []byte(scrub(string(content.Data)))
		}
	}
	return reply(w, http.StatusOK, detail)
}

// journalReader returns what sends the part of a run's journal that has not been sent.
func journalReader(r *http.Request, st *stream) func(store.Reader) error {
	withAgents := flag(r, "agents")
	send := func(entry step.Entry) error {
		if entry.In != "" && !withAgents {
			return nil
		}
		return st.send(entry)
	}
	return step.NewTranscript(r.PathValue("name"), send).Advance
}
