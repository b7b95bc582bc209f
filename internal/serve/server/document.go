package server

import (
	"errors"
	"net/http"

	"leather/internal/agent/document"
	"leather/internal/serve/wire"
	"leather/internal/work/derive"
)

// document answers with what a model reads of a hide, or why it can read nothing.
func (s *Server) document(w http.ResponseWriter, r *http.Request) error {
	read := s.opts.Store.Read(r.Context())
	in, err := read.Input(r.PathValue("name"))
	if err != nil {
		return err
	}
	shown := wire.Document{MediaType: document.TypeOf(derive.File(in))}
	convert := derive.Reading(read)
	d, err := convert(in)
	fault, unreadable := errors.AsType[*document.Error](err)
	switch {
	case unreadable:
		shown.Error = fault.Message
	case err != nil:
		return err
	default:
		shown.Converted = !document.IsPlainText(derive.File(in))
		shown.Text, shown.Images, shown.Warnings = d.Text, len(d.Images), d.Warnings
	}
	return reply(w, http.StatusOK, shown)
}
