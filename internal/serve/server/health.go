package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sys/unix"

	"leather/store"
)

type health struct {
	Status string `json:"status"`
	Checks struct {
		StateDir    check `json:"state_dir"`
		LLMEndpoint check `json:"llm_endpoint"`
	} `json:"checks"`
}

type check struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
}

// healthz writes nothing and calls no model. Anyone may ask, so it names no path.
func (s *Server) healthz(w http.ResponseWriter, _ *http.Request) error {
	h := health{Status: "ok"}
	h.Checks.StateDir.OK, h.Checks.LLMEndpoint.OK = true, true
	if s.opts.Store != nil {
		if err := unix.Access(s.opts.Store.Dir(), unix.W_OK); err != nil {
			h.Checks.StateDir = check{Error: fmt.Sprintf("the state directory cannot be written: %v", err)}
		}
		// A restart mends no full disk, and a supervisor restarts what is unhealthy.
		if fault := s.opts.Store.Fault(); fault != nil && fault.Reason != store.ReasonFull {
			h.Checks.StateDir = check{Error: fault.Message}
		}
	}
	if s.opts.Endpoint != nil {
		if err := s.opts.Endpoint(); err != nil {
			h.Checks.LLMEndpoint = check{Error: s.opts.Secrets.Scrub(err.Error())}
		}
	}
	if !h.Checks.StateDir.OK || !h.Checks.LLMEndpoint.OK {
		h.Status = "degraded"
		return reply(w, http.StatusServiceUnavailable, h)
	}
	return reply(w, http.StatusOK, h)
}

const readyTimeout = 2 * time.Second

type probeReply struct {
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
}

// readyz says whether to send this server work. The listeners answer only once the controllers have started.
func (s *Server) readyz(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	if live := s.opts.Live; live != nil && live.Ready != nil {
		if err := live.Ready(ctx); err != nil {
			return reply(w, http.StatusServiceUnavailable, probeReply{Status: "unready", Error: err.Error()})
		}
	}
	return reply(w, http.StatusOK, probeReply{Status: "ready"})
}
