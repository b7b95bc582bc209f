package realmodel

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
)

// The paths of a chat request, in OpenAI's protocol and in Ollama's own.
const (
	OpenAIPath = "/v1/chat/completions"
	OllamaPath = "/api/chat"
)

// An object is a JSON object whose fields are left as they came, so that the order of their keys holds.
type object map[string]json.RawMessage

// set stores a value that is known to have a JSON form.
func (o object) set(key string, value any) {
	o[key], _ = json.Marshal(value)
}

// A Call is a chat request as the client sent it, and the server's reply.
type Call struct {
	Path    string
	Request []byte
	Status  int
	Reply   []byte
}

var (
	promptTokens     = regexp.MustCompile(`"(?:prompt_tokens|prompt_eval_count)":(\d+)`)
	completionTokens = regexp.MustCompile(`"(?:completion_tokens|eval_count)":(\d+)`)
	replyLimit       = regexp.MustCompile(`"(?:max_tokens|max_completion_tokens|num_predict)":(\d+)`)
)

// Refused reports whether the server answered with an error, which in a stream can follow status 200.
func (c Call) Refused() bool {
	return c.Status != http.StatusOK || bytes.Contains(c.Reply, []byte(`{"error":`))
}

// PromptTokens returns the size of the prompt by the server's count, with what it had cached.
func (c Call) PromptTokens() int { return number(promptTokens, c.Reply) }

// CompletionTokens returns the size of the reply by the server's count.
func (c Call) CompletionTokens() int { return number(completionTokens, c.Reply) }

// ReplyLimit returns the tokens that the client allowed for the reply, or 0 if it set no limit.
func (c Call) ReplyLimit() int { return number(replyLimit, c.Request) }

func number(field *regexp.Regexp, text []byte) int {
	match := field.FindSubmatch(text)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(string(match[1]))
	return n
}

// Render returns the prompt that the server makes of a call's request. What the
// chat template leaves out is not in it, and nor are messages that Ollama drops.
func (s *Server) Render(ctx context.Context, call Call) (string, error) {
	var request object
	if err := json.Unmarshal(call.Request, &request); err != nil {
		return "", err
	}
	request.set("stream", false)
	delete(request, "stream_options")
	path := "/apply-template"
	if s.ollama {
		path = call.Path
		request.set("_debug_render_only", true)
	}
	reply, err := s.post(ctx, path, request)
	if err != nil {
		return "", err
	}
	var rendered struct {
		Prompt string `json:"prompt"`
		Debug  struct {
			Prompt string `json:"rendered_template"`
		} `json:"_debug_info"`
	}
	if err := json.Unmarshal(reply, &rendered); err != nil {
		return "", err
	}
	if s.ollama {
		return rendered.Debug.Prompt, nil
	}
	return rendered.Prompt, nil
}

// Load makes Ollama load a model, which it otherwise does for the first request.
func (s *Server) Load(ctx context.Context, model Model) error {
	request := object{}
	request.set("model", model)
	_, err := s.post(ctx, OllamaPath, request)
	return err
}

func (s *Server) post(ctx context.Context, path string, request object) ([]byte, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	resp, err := s.send(ctx, path, body)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("POST %s: %s: %s", path, resp.Status, reply)
	}
	return reply, nil
}

func (s *Server) send(ctx context.Context, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	return client.Do(req)
}
