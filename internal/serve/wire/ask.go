package wire

import (
	"leather/api"
	"leather/internal/work/ask"
)

// IntakePath is the one route outside the resource API that commands use. Its errors are no Status.
const IntakePath = "/intake"

// Ask is the body of POST ask.
type Ask struct {
	// To is an Agent or a Curing.
	To api.Ref `json:"to"`
	ask.Message
}

// Answer is the reply to POST ask and GET outcomes/ID, and part of that to POST /intake?wait.
type Answer struct {
	ask.Outcome
	// Error is set if the work has ended without an answer.
	Error string `json:"error,omitempty"`
	// URL is the path at which to ask again, if it has not ended.
	URL string `json:"url,omitempty"`
}

// Self is the reply to GET self.
type Self struct {
	api.Token
	// Offered lists the exposed Agents and Curings that the token may ask.
	Offered []api.Ref `json:"offered"`
}

// NewToken is the reply to POST tokens, whose body is an [api.Token].
type NewToken struct {
	api.Token
	Secret   string   `json:"secret"`
	Warnings []string `json:"warnings,omitempty"`
}
