// Package openai answers the chat completions API of OpenAI with the exposed Agents and Curings.
//
// request.go and messages.go make a message of a request, which [server.Asker] stores like any other input.
// completion.go follows its run, and stream.go tells of that as it goes.
package openai

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
)

// Endpoint holds the routes under /v1.
type Endpoint struct {
	Asker   server.Asker
	Secrets *secret.Resolver
	Log     *slog.Logger
}

// Mount adds the routes to a server.
func (e *Endpoint) Mount(s *server.Server) {
	s.Handle("GET "+server.OpenAIRoot+"/models", api.ScopeAsk, e.handler(e.listModels))
	s.Handle("GET "+server.OpenAIRoot+"/models/{model...}", api.ScopeAsk, e.handler(e.getModel))
	s.Handle("POST "+server.OpenAIRoot+"/chat/completions", api.ScopeAsk, e.handler(e.complete))
	s.Handle(server.OpenAIRoot+"/", server.AnyToken, e.handler(noRoute))
}

func noRoute(_ http.ResponseWriter, r *http.Request) error {
	return server.Refuse(http.StatusNotFound, "leather serves GET /v1/models and POST /v1/chat/completions, and not %s %s",
		r.Method, r.URL.Path)
}

// fault is an error with the fields that OpenAI's have.
type fault struct {
	status               int
	param, code, message string
}

func (f *fault) Error() string { return f.message }

// invalid refuses a request for one of its fields.
func invalid(param, format string, args ...any) error {
	return &fault{status: http.StatusBadRequest, param: param, message: param + " " + fmt.Sprintf(format, args...)}
}

// handler answers the error that handle returns, which it does before it writes.
func (e *Endpoint) handler(handle func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			status, body := e.describe(err)
			reply(w, status, body)
		}
	})
}

func (e *Endpoint) describe(err error) (status int, body wire.OpenAIError) {
	f, ok := errors.AsType[*fault](err)
	if !ok {
		f = &fault{status: server.StatusCode(err)}
	}
	body = wire.NewOpenAIError(f.status, e.Secrets.Scrub(err.Error()))
	if f.param != "" {
		body.Error.Param = &f.param
	}
	if f.code != "" {
		body.Error.Code = &f.code
	}
	return f.status, body
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The caller may have gone.
}

type model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

// modelOf gives an Agent its plain name, and a Curing one that no Agent can take from it.
func modelOf(obj api.Object) model {
	id := strings.TrimPrefix(obj.Ref().String(), "agent/")
	return model{ID: id, Object: "model", Created: obj.Head().CreationTimestamp.Unix(), OwnedBy: "leather"}
}

func (e *Endpoint) listModels(w http.ResponseWriter, r *http.Request) error {
	models := []model{}
	for _, obj := range e.Asker.Offered(server.Caller(r.Context())) {
		models = append(models, modelOf(obj))
	}
	reply(w, http.StatusOK, map[string]any{"object": "list", "data": models})
	return nil
}

func (e *Endpoint) getModel(w http.ResponseWriter, r *http.Request) error {
	obj, err := e.findModel(r, r.PathValue("model"))
	if err != nil {
		return err
	}
	reply(w, http.StatusOK, modelOf(obj))
	return nil
}

// findModel takes NAME or KIND/NAME. Agents are offered first, so a plain name is a Curing's only if no Agent has it.
func (e *Endpoint) findModel(r *http.Request, id string) (api.Object, error) {
	for _, obj := range e.Asker.Offered(server.Caller(r.Context())) {
		if id == obj.Head().Name || id == obj.Ref().String() {
			return obj, nil
		}
	}
	return nil, &fault{
		status: http.StatusNotFound, param: "model", code: "model_not_found",
		message: fmt.Sprintf("this token may ask no agent or curing %q; GET /v1/models lists those with expose: true", id),
	}
}
