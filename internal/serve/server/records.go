package server

import (
	"errors"
	"net/http"
	"strconv"

	"leather/internal/work/step"
	"leather/store"
)

// journal writes a run's steps, one to a line. With follow, it goes on until the run has ended.
func (s *Server) journal(w http.ResponseWriter, r *http.Request) error {
	st := &stream{w: w}
	sendNew := journalReader(r, st)
	follow := flag(r, "follow") && s.opts.Live != nil
	err := s.follow(r.Context(), st, func(read store.Reader) error {
		// The phase is read first: a run that has ended has all its steps.
		run, err := read.Run(r.PathValue("name"))
		if err != nil {
			return err
		}
		err = sendNew(read)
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
	given, err := step.GivenTo(r.Context(), s.opts.Store.Read(r.Context()), r.PathValue("name"))
	if errors.Is(err, step.ErrHasSteps) {
		return Refuse(http.StatusBadRequest, "%v", err)
	}
	if err != nil {
		return err
	}
	scrub := s.scrubFor(r)
	for i, in := range given.Inputs {
		given.Inputs[i].Content = []byte(scrub(string(in.Content)))
	}
	return reply(w, http.StatusOK, given)
}

func (s *Server) hideContent(w http.ResponseWriter, r *http.Request) error {
	read := s.opts.Store.Read(r.Context())
	hide, err := read.Hide(r.PathValue("name"))
	if err != nil {
		return err
	}
	return sendContent(w, read, hide.Digest)
}

// artifactContent answers with an artifact's own bytes, which its JSON cannot hold if they are no text.
func (s *Server) artifactContent(w http.ResponseWriter, r *http.Request) error {
	read := s.opts.Store.Read(r.Context())
	artifact, err := read.Artifact(r.PathValue("name"))
	if err != nil {
		return err
	}
	return sendContent(w, read, artifact.Digest)
}

func sendContent(w http.ResponseWriter, read store.Reader, digest string) error {
	data, err := read.Content(digest)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data) // a caller may stop reading early
	return nil
}
