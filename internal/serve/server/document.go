package server

import (
	"errors"
	"math"
	"net/http"

	"leather/internal/agent/document"
	"leather/internal/base/textx"
	"leather/internal/serve/wire"
	"leather/internal/work/derive"
)

// document answers with what a model reads of a hide, or why it can read nothing.
func (s *Server) document(w http.ResponseWriter, r *http.Request) error {
	mostBytes, err := countParam(r, "bytes", math.MaxInt)
	if err != nil {
		return err
	}
	mostPictures, err := countParam(r, "pictures", 0)
	if err != nil {
		return err
	}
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
		text := s.scrubFor(r)(d.Text)
		shown.Text = textx.Head(text, mostBytes)
		shown.Cut = len(shown.Text) < len(text)
		shown.Images, shown.Warnings = len(d.Images), d.Warnings
		shown.Pictures = d.Images[:min(mostPictures, len(d.Images))]
	}
	return reply(w, http.StatusOK, shown)
}
