package agent

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"leather/llm"
)

// Server is what a run's requests depend on of [llm.Capabilities]. It is journalled, since a later attempt may be told otherwise.
type Server struct {
	Window    int  `json:"window,omitempty"`
	MaxWindow int  `json:"maxWindow,omitempty"`
	NoTools   bool `json:"noTools,omitempty"`
	NoImages  bool `json:"noImages,omitempty"`
	// TurnsPages says that the model is a fixture with a reply to turn each page, and then one for its notes.
	TurnsPages bool `json:"turnsPages,omitempty"`
}

// String says what is known, for a person to read.
func (s *Server) String() string {
	var facts []string
	if s.Window > 0 {
		facts = append(facts, fmt.Sprintf("a window of %d tokens", s.Window))
	}
	if s.NoTools {
		facts = append(facts, "takes no tools")
	}
	if s.NoImages {
		facts = append(facts, "cannot see")
	}
	if s.TurnsPages {
		facts = append(facts, "a fixture that turns pages")
	}
	return strings.Join(facts, ", ")
}

// askServer sizes the run to its model, and makes sure that the model can do what the agent needs.
func (r *run) askServer() error {
	if step := r.journal.take(StepServer); step != nil && step.Server != nil {
		r.server = *step.Server
	} else if r.journal.live() {
		told := r.model.Capabilities(r.ctx, r.def.Model)
		r.server = Server{
			Window: told.Window, MaxWindow: told.MaxWindow,
			NoTools: told.RefusesTools(), NoImages: told.Blind(), TurnsPages: told.TurnsPages,
		}
		if err := r.checkTools(); err != nil {
			return err
		}
		if r.server != (Server{}) {
			r.journal.add(Step{Kind: StepServer, Server: &r.server})
		}
	}
	r.window = newWindow(r.def, r.server)
	return nil
}

// checkTools fails if the agent needs tools and the model takes none. Some servers would drop them without a word.
func (r *run) checkTools() error {
	if !r.server.NoTools || !r.hasTools() {
		return nil
	}
	if r.def.OptionalTools {
		r.log(slog.LevelWarn, "the model takes no tools, so the agent goes without them", "model", r.def.ModelRef)
		return nil
	}
	cause := fmt.Errorf("agent %q needs tools, and model %q takes none; choose a model that does, or set optionalTools",
		r.def.Agent, r.def.ModelRef)
	return &llm.OutageError{Reason: llm.ToolsUnsupported, Err: cause}
}

// canDropTools reports whether err says that the model takes no tools, and the agent can go on without them.
func (r *run) canDropTools(q *modelRequest, err error) bool {
	outage, ok := errors.AsType[*llm.OutageError](err)
	if !ok || outage.Reason != llm.ToolsUnsupported {
		return false
	}
	return len(q.Tools) > 0 && (r.def.OptionalTools || !r.hasTools())
}

// hasTools reports whether any turn is given a tool. A scope that cannot be bound now is taken to give one.
func (r *run) hasTools() bool {
	bound, err := r.def.allTools(r.runner.Tools)
	return err != nil || len(bound) > 0
}
