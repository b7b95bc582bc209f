package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"

	"leather/internal/serve/server"
	"leather/internal/work/ask"
)

// request is the body of a chat completion, as far as it can be honoured.
type request struct {
	Model         string    `json:"model"`
	Messages      []message `json:"messages"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	// These are kept with the message's hide.
	User             string          `json:"user"`
	SafetyIdentifier string          `json:"safety_identifier"`
	Metadata         json.RawMessage `json:"metadata"`

	Temperature         *float64 `json:"temperature"`
	TopP                *float64 `json:"top_p"`
	MaxTokens           int      `json:"max_tokens"`
	MaxCompletionTokens int      `json:"max_completion_tokens"`
	ReasoningEffort     string   `json:"reasoning_effort"`
	ResponseFormat      struct {
		Type       string `json:"type"`
		JSONSchema struct {
			Schema json.RawMessage `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format"`

	// tuned names the tuningFields that it has.
	tuned []string
}

var (
	plainFields = []string{"model", "messages", "stream", "stream_options", "user", "safety_identifier", "metadata"}
	// tuningFields change the run of an Agent. A Curing has none that they could apply to.
	tuningFields = []string{"temperature", "top_p", "max_tokens", "max_completion_tokens", "reasoning_effort", "response_format"}
)

// neutralValues lists, for the fields that clients send unasked, the values that ask for nothing.
func neutralValues() map[string][]string {
	return map[string][]string{
		"n": {"1"}, "frequency_penalty": {"0"}, "presence_penalty": {"0"}, "logit_bias": {"{}"}, "stop": {"[]"},
		"logprobs": {"false"}, "top_logprobs": {"0"}, "modalities": {`["text"]`}, "store": {"false"},
		"tools": {"[]"}, "functions": {"[]"}, "tool_choice": {`"auto"`, `"none"`}, "parallel_tool_calls": {"true", "false"},
		"service_tier": {`"auto"`, `"default"`}, "response_format": {`{"type":"text"}`},
	}
}

func readRequest(w http.ResponseWriter, r *http.Request) (*request, error) {
	body, err := server.ReadBody(w, r)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, server.Refuse(http.StatusBadRequest, "the body is not a JSON object: %v", err)
	}
	req := new(request)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch {
		case slices.Contains(plainFields, name), isNeutral(name, fields[name]):
		case slices.Contains(tuningFields, name):
			req.tuned = append(req.tuned, name)
		default:
			return nil, unsupported(name)
		}
	}
	err = json.Unmarshal(body, req)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, invalid(mistyped.Field, "cannot be a JSON %s", mistyped.Value)
	}
	if err == nil && req.Model == "" {
		return nil, invalid("model", "is required; GET /v1/models lists the names")
	}
	return req, err
}

func isNeutral(name string, raw json.RawMessage) bool {
	var value any
	_ = json.Unmarshal(raw, &value) // It is part of a body that has been parsed.
	plain, _ := json.Marshal(value) // This spells 0.0 as 0.
	return bytes.Equal(raw, []byte("null")) || slices.Contains(neutralValues()[name], string(plain))
}

func unsupported(name string) error {
	f := &fault{status: http.StatusBadRequest, param: name, code: "unsupported_parameter"}
	f.message = name + " cannot be honoured by an agent; leave it out"
	if slices.Contains([]string{"tools", "tool_choice", "functions", "function_call"}, name) {
		f.message = name + " cannot be honoured: an agent calls only its own tools, which run on the server"
	}
	return f
}

func (req *request) options() (ask.Options, error) {
	options := ask.Options{
		Stream: req.Stream, Temperature: req.Temperature, TopP: req.TopP, ReasoningEffort: req.ReasoningEffort,
		MaxReplyTokens: cmp.Or(req.MaxCompletionTokens, req.MaxTokens),
	}
	switch format := req.ResponseFormat; format.Type {
	case "", "text":
	case "json_object":
		options.OutputSchema = json.RawMessage(`{"type":"object"}`)
	case "json_schema":
		options.OutputSchema = format.JSONSchema.Schema
		if len(options.OutputSchema) == 0 {
			return options, invalid("response_format.json_schema.schema", "is required")
		}
	default:
		return options, invalid("response_format.type", "is text, json_object or json_schema, not %q", format.Type)
	}
	return options, nil
}

// details returns what the client says of itself and of the request.
func (req *request) details() map[string]string {
	details := map[string]string{"user": cmp.Or(req.SafetyIdentifier, req.User), "metadata": string(req.Metadata)}
	maps.DeleteFunc(details, func(_, value string) bool { return value == "" || value == "null" })
	return details
}
