package modeltest

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/llm"
)

func TestHeldRequestIsRecordedThenAnswered(t *testing.T) {
	s := New(t)
	client, err := llm.New(api.ModelSpec{Endpoint: api.Value{Text: s.URL}, Model: "m"}, llm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s.Hold()
	answers := make(chan string, 1)
	go func() {
		reply, err := client.Complete(t.Context(), llm.Request{
			Tools: []llm.Tool{{Name: "f", Description: "d", Schema: json.RawMessage(`{"properties":{}}`)}},
			Messages: []llm.Message{
				{Role: llm.System, Content: "s"},
				{Role: llm.User, Content: "u"},
				{Role: llm.Assistant, ToolCalls: []llm.ToolCall{{ID: "1", Name: "f"}}},
			},
		})
		if err != nil {
			answers <- err.Error()
			return
		}
		answers <- reply.Message.Content
	}()
	got := s.Await(1)[0]
	early := len(answers)
	s.Release()
	want := []any{
		0, "s|u",
		[]Tool{{Name: "f", Description: "d", Parameters: json.RawMessage(`{"properties":{},"type":"object"}`)}},
		Message{Role: "assistant", ToolCalls: []ToolCall{{ID: "1", Name: "f", Arguments: "{}"}}},
	}
	if diff := cmp.Diff(want, []any{early, <-answers, got.Tools, got.Last()}); diff != "" {
		t.Error(diff)
	}
}
