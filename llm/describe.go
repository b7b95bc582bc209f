package llm

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"leather/internal/base/textx"
)

// leastOllamaWindow replaces Ollama's default, which is too small for an agent with tools.
const leastOllamaWindow = 8192

type llamaCppProps struct {
	Role     string `json:"role"`
	Settings struct {
		Window int `json:"n_ctx"`
	} `json:"default_generation_settings"`
	Slots      int `json:"total_slots"`
	Modalities struct {
		Vision *bool `json:"vision"`
	} `json:"modalities"`
	Template struct {
		Tools  *bool `json:"supports_tools"`
		Calls  *bool `json:"supports_tool_calls"`
		System *bool `json:"supports_system_role"`
	} `json:"chat_template_caps"`
}

func describeLlamaCpp(ctx context.Context, e *endpoint, model string) (description, error) {
	var props llamaCppProps
	u := e.at("/props")
	err := e.ask(ctx, u, nil, &props)
	if props.Role == "router" {
		// It serves several models, and answers for the one that is named.
		query := u.Query()
		query.Set("model", model)
		u.RawQuery = query.Encode()
		err = e.ask(ctx, u, nil, &props)
	}
	if err != nil {
		return description{}, err
	}
	return description{
		Capabilities: Capabilities{
			Server: serverLlamaCpp, Window: props.Settings.Window, MaxWindow: props.Settings.Window, Slots: props.Slots,
			Tools: props.Template.Tools, Images: props.Modalities.Vision,
		},
		template: template{noSystem: isFalse(props.Template.System), noTools: isFalse(props.Template.Calls)},
	}, nil
}

func isFalse(b *bool) bool { return b != nil && !*b }

// has reports whether a list holds a word, or nil if there is no list.
func has(list []string, word string) *bool {
	if len(list) == 0 {
		return nil
	}
	return new(slices.Contains(list, word))
}

var windowParameter = textx.LazyRegexp(`(?m)^num_ctx\s+(\d+)`)

func describeOllama(ctx context.Context, e *endpoint, model string) (description, error) {
	var shown struct {
		Parameters   string         `json:"parameters"`
		Info         map[string]any `json:"model_info"`
		Capabilities []string       `json:"capabilities"`
	}
	err := e.ask(ctx, e.at("/api/show"), map[string]string{"model": model}, &shown)
	if err != nil {
		return description{}, err
	}
	loaded, err := loadedWindow(ctx, e, model)
	if err != nil {
		return description{}, err
	}
	own := 0
	if m := windowParameter().FindStringSubmatch(shown.Parameters); m != nil {
		own, _ = strconv.Atoi(m[1])
	}
	architecture, _ := shown.Info["general.architecture"].(string)
	trained, _ := shown.Info[architecture+".context_length"].(float64)
	c := Capabilities{
		Server: serverOllama, Window: max(leastOllamaWindow, own, loaded), MaxWindow: int(trained),
		Tools: has(shown.Capabilities, "tools"), Images: has(shown.Capabilities, "vision"),
	}
	if c.MaxWindow > 0 {
		c.Window = min(c.Window, c.MaxWindow)
	}
	return description{Capabilities: c, template: template{noTools: isFalse(c.Tools)}}, nil
}

// loadedWindow returns the window that Ollama is running a model with, or 0.
func loadedWindow(ctx context.Context, e *endpoint, model string) (int, error) {
	var running struct {
		Models []struct {
			Name   string `json:"name"`
			Window int    `json:"context_length"`
		} `json:"models"`
	}
	err := e.ask(ctx, e.at("/api/ps"), nil, &running)
	if unavailable(err) {
		return 0, err
	}
	for _, m := range running.Models {
		if ollamaName(m.Name) == ollamaName(model) {
			return m.Window, nil
		}
	}
	return 0, nil
}

// ollamaName returns one spelling for all that Ollama takes for the same model.
func ollamaName(model string) string { return strings.TrimSuffix(strings.ToLower(model), ":latest") }

// A listedModel is an entry of /v1/models, with the fields that various servers add.
type listedModel struct {
	ID    string `json:"id"`
	Owner string `json:"owned_by"`
	Meta  struct {
		Window int `json:"n_ctx"`
	} `json:"meta"`
	LoadedContextLength int `json:"loaded_context_length"`
	MaxModelLen         int `json:"max_model_len"`
	ContextLength       int `json:"context_length"`
	ContextWindow       int `json:"context_window"`
	MaxContextLength    int `json:"max_context_length"`

	Parameters   []string `json:"supported_parameters"`
	Architecture struct {
		Inputs []string `json:"input_modalities"`
	} `json:"architecture"`
	Capabilities struct {
		Tools  *bool `json:"function_calling"`
		Vision *bool `json:"vision"`
	} `json:"capabilities"`
}

var serverByOwner = map[string]string{"vllm": "vLLM", "sglang": "SGLang", "llamacpp": serverLlamaCpp}

func describeListed(ctx context.Context, e *endpoint, model string) (description, error) {
	var list struct {
		Data []listedModel `json:"data"`
	}
	err := e.ask(ctx, e.at(e.version+"/models"), nil, &list)
	if unavailable(err) {
		return description{}, err
	}
	i := slices.IndexFunc(list.Data, func(m listedModel) bool { return m.ID == model })
	if i < 0 {
		return description{}, nil
	}
	m := list.Data[i]
	window := cmp.Or(m.Meta.Window, m.LoadedContextLength, m.MaxModelLen, m.ContextLength, m.ContextWindow, m.MaxContextLength)
	c := Capabilities{
		Server: serverByOwner[m.Owner], Window: window, MaxWindow: window,
		Tools: m.Capabilities.Tools, Images: m.Capabilities.Vision,
	}
	if c.Tools == nil {
		c.Tools = has(m.Parameters, "tools")
	}
	if c.Images == nil {
		c.Images = has(m.Architecture.Inputs, "image")
	}
	return description{Capabilities: c}, nil
}
