package llm

import "context"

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
}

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
