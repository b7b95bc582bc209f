package modeltest

import (
	"encoding/json"
	"net/http"
)

// Props is what the server says of itself, in the manner of llama.cpp.
type Props struct {
	Window, Slots int
	Tools, Images bool
}

// SetProps makes the server answer GET /props. Until then it tells nothing.
func (s *Server) SetProps(props Props) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.props = &props
}

// Questions returns how often the server has been asked for its props.
func (s *Server) Questions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.questions
}

func (s *Server) serveProps(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	props := s.props
	s.questions++
	s.mu.Unlock()
	if props == nil {
		http.NotFound(w, r)
		return
	}
	type object = map[string]any
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(object{
		"default_generation_settings": object{"n_ctx": props.Window},
		"total_slots":                 props.Slots,
		"modalities":                  object{"vision": props.Images},
		"chat_template_caps":          object{"supports_tools": props.Tools, "supports_tool_calls": props.Tools},
	})
}
