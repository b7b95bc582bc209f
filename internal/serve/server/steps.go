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

// journalReader returns what sends the part of a run's journal that has not been sent.
func journalReader(r *http.Request, st *stream) func(store.Reader) error {
	run, sent := r.PathValue("name"), 0
	if flag(r, "agents") {
		return step.NewTranscript(run, func(entry step.Entry) error { return st.send(entry) }).Advance
	}
	return func(read store.Reader) error {
		entries, err := read.Steps(run, sent)
		for _, entry := range entries {
			sent++
			if err == nil {
				err = st.send(entry)
			}
		}
		return err
	}
}
