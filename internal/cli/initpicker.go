package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/httpx"
	"leather/internal/base/secret"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
	"leather/llm"
)

const (
	ollamaPort = "11434"
	// searchTimeout is how long a person waits for a server that does not answer.
	searchTimeout = 3 * time.Second
)

// serversToSearch returns the endpoints at which init looks for models. What the user has said replaces the usual ports.
func serversToSearch(settings *config.Settings, search []string, searchGiven bool) []string {
	ollama := strings.Trim(os.Getenv("OLLAMA_HOST"), `"' `)
	switch {
	case searchGiven:
		return search
	case settings.IsSet("llm_endpoint"):
		return []string{settings.Model().Spec.Endpoint.Text}
	case ollama != "":
		return []string{ollamaEndpoint(ollama)}
	}
	// These are Ollama, llama.cpp, LM Studio and vLLM.
	return []string{"http://localhost:" + ollamaPort, "http://localhost:8080", "http://localhost:1234", "http://localhost:8000"}
}

// ollamaEndpoint reads OLLAMA_HOST as Ollama does. It may lack a scheme, a host or a port, or be an address to listen on.
func ollamaEndpoint(host string) string {
	u, err := url.Parse(withScheme(host))
	if err != nil {
		return host
	}
	name, port := u.Hostname(), u.Port()
	if name == "" || net.ParseIP(name).IsUnspecified() {
		name = "localhost"
	}
	if port == "" && !strings.Contains(host, "://") {
		port = ollamaPort
	}
	u.Host = strings.TrimSuffix(net.JoinHostPort(name, port), ":")
	return u.String()
}

func withScheme(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	return "http://" + address
}

// modelPicker finds the model for a new workspace. A spec with no provider stands for none.
type modelPicker struct {
	streams  *output.Streams
	settings *config.Settings
	secrets  *secret.Resolver
	standIn  bool
	servers  []string
	// wanted is what the template says about its model, if anything.
	wanted string
}

// canAsk reports whether a person is there to answer questions.
func canAsk(streams *output.Streams) bool {
	return output.IsTerminal(streams.In) && output.IsTerminal(streams.RawErr)
}

func (p modelPicker) pick(ctx context.Context) (api.ModelSpec, error) {
	set := p.settings.Model().Spec
	switch {
	case p.standIn, set.Provider == api.ProviderEcho, set.Provider == api.ProviderFixture:
		return api.ModelSpec{}, nil
	case set.Model != "":
		return set, nil
	case set.Provider != api.ProviderOpenAI:
		return api.ModelSpec{}, usagef("provider %s needs a model id; give --model", set.Provider)
	case canAsk(p.streams):
		return p.offer(ctx)
	case p.settings.IsSet("llm_endpoint"):
		p.streams.Warn("no model id is named, which only a server with one model accepts; --model names one")
		return set, nil
	}
	return api.ModelSpec{}, nil
}

// offer lets a person choose among the models that are found, or name another server.
func (p modelPicker) offer(ctx context.Context) (api.ModelSpec, error) {
	found := p.searchServers(ctx)
	if p.wanted != "" {
		fmt.Fprintf(p.streams.ErrOut, "The template asks for a model: %s\n", p.wanted)
	}
	for {
		question := "The endpoint of a model server, or Enter for a stand-in: "
		for i, m := range found {
			fmt.Fprintf(p.streams.ErrOut, "%3d  %s at %s\n", i+1, console.OneLine(m.Model), m.Endpoint.Text)
			question = "A model's number, another server's endpoint, or 0 for a stand-in [1]: "
		}
		answer, err := p.ask(ctx, question)
		if err != nil {
			return api.ModelSpec{}, err
		}
		number, err := strconv.Atoi(cmp.Or(answer, strconv.Itoa(min(1, len(found)))))
		if named := slices.IndexFunc(found, func(m api.ModelSpec) bool { return m.Model == answer }); named >= 0 {
			return found[named], nil
		}
		switch {
		case err == nil && number == 0:
			return api.ModelSpec{}, nil
		case err == nil && number > 0 && number <= len(found):
			return found[number-1], nil
		case err == nil || !strings.ContainsAny(answer, ".:"):
			fmt.Fprintf(p.streams.ErrOut, "%q is neither on offer nor an endpoint, such as http://localhost:11434.\n", answer)
			continue
		}
		others, err := p.modelsAt(ctx, withScheme(answer))
		if len(others) > 0 {
			found = others
		}
		if err != nil {
			return api.ModelSpec{}, err
		}
	}
}

// modelsAt returns the models at an endpoint that a person has typed. If the server lists none, it asks for an id.
func (p modelPicker) modelsAt(ctx context.Context, endpoint string) ([]api.ModelSpec, error) {
	if _, ok := httpx.ParseURL(endpoint); !ok {
		fmt.Fprintln(p.streams.ErrOut, "An endpoint starts with http:// or https://.")
		return nil, nil
	}
	if _, credentials := secret.SplitAddress(endpoint); credentials != nil {
		fmt.Fprintln(p.streams.ErrOut, "That would put a secret in the workspace. Leave it out, and set LEATHER_LLM_API_KEY.")
		return nil, nil
	}
	models, err := p.list(ctx, endpoint)
	if err == nil {
		return models, nil
	}
	fmt.Fprintln(p.streams.ErrOut, p.secrets.Scrub(console.OneLine(err.Error())))
	model := p.specAt(endpoint)
	if llm.StatusOf(err) == http.StatusUnauthorized && model.APIKey.IsZero() {
		model.APIKey = api.Secret{Env: "LEATHER_LLM_API_KEY"}
		fmt.Fprintln(p.streams.ErrOut, "The server wants a key, which the Model will read from LEATHER_LLM_API_KEY.")
	}
	model.Model, err = p.ask(ctx, "The id of a model to use there all the same, or Enter to go back: ")
	if err != nil || model.Model == "" {
		return nil, err
	}
	return []api.ModelSpec{model}, nil
}

// searchServers asks all servers at once for their models.
func (p modelPicker) searchServers(ctx context.Context) []api.ModelSpec {
	lists := make([][]api.ModelSpec, len(p.servers))
	faults := make([]error, len(p.servers))
	var asking sync.WaitGroup
	for i, endpoint := range p.servers {
		asking.Go(func() { lists[i], faults[i] = p.list(ctx, withScheme(endpoint)) })
	}
	asking.Wait()
	found := slices.Concat(lists...)
	if len(found) == 0 {
		fmt.Fprintln(p.streams.ErrOut, "No model was found.")
		for _, fault := range faults {
			fmt.Fprintln(p.streams.ErrOut, " ", p.secrets.Scrub(console.OneLine(fault.Error())))
		}
	}
	return found
}

// list returns the models at an endpoint, or says why there is none.
func (p modelPicker) list(ctx context.Context, endpoint string) (models []api.ModelSpec, err error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	model := p.specAt(endpoint)
	var options llm.Options
	if !model.APIKey.IsZero() {
		options.Key = func(ctx context.Context) (string, error) {
			return p.secrets.Resolve(ctx, model.APIKey, p.settings.WorkDir)
		}
	}
	if model.Endpoint.Text == p.settings.Model().Spec.Endpoint.Text {
		endpoint = p.settings.LLMEndpoint // It may hold credentials, which the spec does not.
	}
	ids, err := llm.ListModels(ctx, endpoint, options)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s gave no answer in %s", model.Endpoint.Text, searchTimeout)
	}
	if err == nil && len(ids) == 0 {
		return nil, fmt.Errorf("%s has no chat model; on Ollama, get one with: ollama pull qwen3:4b", model.Endpoint.Text)
	}
	for _, id := range ids {
		model.Model = id
		models = append(models, model)
	}
	return models, err
}

// specAt returns a spec with no model id yet. The settings' key is only for the settings' endpoint.
func (p modelPicker) specAt(endpoint string) api.ModelSpec {
	endpoint, _ = secret.SplitAddress(endpoint)
	if set := p.settings.Model().Spec; endpoint == set.Endpoint.Text {
		return set
	}
	return api.ModelSpec{Provider: api.ProviderOpenAI, Endpoint: api.Value{Text: endpoint}}
}

// ask takes the end of input, like an interrupt, for a wish to stop.
func (p modelPicker) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(p.streams.ErrOut, question)
	line, err := awaitRead(ctx, func() (string, error) { return readLine(p.streams.In) })
	if err != nil {
		fmt.Fprintln(p.streams.ErrOut)
		return "", errors.New("interrupted; nothing was written")
	}
	return strings.TrimSpace(line), nil
}
