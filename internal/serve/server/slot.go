package server

import (
	"context"
	"net/http"
	"time"
)

// longestLoan takes a slot back from a command that has been stopped, as by Ctrl-Z.
const longestLoan = 15 * time.Minute

// slot lends one of a Model's slots to a command that calls the model itself.
// The reply begins once it has the slot, which it keeps until it hangs up.
func (s *Server) slot(w http.ResponseWriter, r *http.Request) error {
	if s.opts.Live == nil || s.opts.Live.AcquireModel == nil {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	ctx, cancel := UntilShutdown(r.Context())
	defer cancel()
	defer s.opts.Live.AcquireModel(ctx, r.URL.Query().Get("model"))()
	if err := (&stream{w: w}).flush(); err != nil {
		return err
	}
	loan, end := context.WithTimeout(ctx, longestLoan)
	defer end()
	<-loan.Done()
	return nil
}
