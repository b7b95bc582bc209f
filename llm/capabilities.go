package llm

import (
	"cmp"
	"context"
)

// Capabilities is what a server says of one of its models. A zero field is one that it did not tell.
type Capabilities struct {
	// Server names the program that answered, such as "llama.cpp" or "Ollama".
	Server string
	// Window is the tokens that one request may hold, reply included.
	Window int
	// MaxWindow is the most that [Request.Window] can ask for. It equals Window where the server has fixed that.
	MaxWindow int
	// Slots is the number of calls that the server works on at once.
	Slots int
	// Tools and Images say whether the model takes them.
	Tools, Images *bool
	// TurnsPages says that the model is a fixture with a reply to turn each page, and then one for its notes.
	TurnsPages bool
}

// DefaultWindow is the window of a model of which nothing is known.
const DefaultWindow = 8192

// WindowInUse returns the window to plan for. One that the user set wins, unless it is 0 or above the real one.
func (c Capabilities) WindowInUse(set int) int {
	window := cmp.Or(set, c.Window, DefaultWindow)
	return min(window, cmp.Or(c.MaxWindow, c.Window, window))
}

// SizedByRequest reports whether the server loads the model with the window that a request asks for.
func (c Capabilities) SizedByRequest() bool { return c.Server == serverOllama }

// RefusesTools reports whether the model is known to take no tools.
func (c Capabilities) RefusesTools() bool { return c.Tools != nil && !*c.Tools }

// Blind reports whether the model is known to take no pictures.
func (c Capabilities) Blind() bool { return isFalse(c.Images) }

// Describer is a [Client] whose server can be asked about its models.
type Describer interface {
	// Describe asks about a model id, or the spec's if that is empty. It generates nothing.
	// A server that answers and tells nothing is no error.
	Describe(ctx context.Context, model string) (Capabilities, error)
}

// Describe asks the client's server about a model, if there is a server to ask.
func Describe(ctx context.Context, client Client, model string) (Capabilities, error) {
	describer, ok := client.(Describer)
	if !ok {
		return Capabilities{}, nil
	}
	return describer.Describe(ctx, model)
}
