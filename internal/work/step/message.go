package step

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"leather/internal/agent"
	"leather/internal/work/derive"
	"leather/internal/work/retry"
	"leather/llm"
	"leather/store"
)

// The kinds of the hides in which a message to an agent is stored.
const (
	HideMessage = "message"
	HideFile    = "file"
	// HideConversation holds the messages that came before it, as a JSON list of [llm.Message].
	HideConversation = "conversation"
)

// withMessageParts completes a task whose inputs are messages with the files and the conversation that came with them.
// The text of a chat's message is its prompt, unless it is too long for that. In a pipeline it stays the input.
func withMessageParts(r store.Reader, task agent.Task, convert derive.Converter) (agent.Task, error) {
	given, isChat := task.Inputs, task.Chat != nil
	task.Inputs = nil
	for _, in := range given {
		if in.Kind != HideMessage {
			task.Inputs = append(task.Inputs, in)
			continue
		}
		parts, err := r.PartsOf(in.ID)
		if err != nil {
			return task, err
		}
		// That many bytes are about a quarter of the window. An input can be read in pages.
		if isChat && len(in.Content) <= task.Definition.DeclaredWindow() {
			task.Message = string(in.Content)
		} else if len(in.Content) > 0 || len(parts) == 0 {
			task.Inputs = append(task.Inputs, in)
		}
		for _, part := range parts {
			if err := addPart(r, &task, part.Name, convert); err != nil {
				return task, err
			}
		}
	}
	return task, nil
}

// addPart makes a conversation the history of a task. A batch has no one history, so there it is an input like a file.
func addPart(r store.Reader, task *agent.Task, id string, convert derive.Converter) error {
	part, err := r.Input(id)
	if err != nil {
		return err
	}
	if part.Kind != HideConversation || task.FanIn {
		d, err := convert(part)
		if err != nil {
			return err
		}
		task.Inputs = append(task.Inputs, agent.Input{ID: id, Kind: part.Kind, Source: part.Source, From: part.Source}.With(d))
		return nil
	}
	chat := *cmp.Or(task.Chat, new(agent.Chat))
	chat.Earlier = nil
	if err := json.Unmarshal(part.Content, &chat.Earlier); err != nil {
		return retry.Permanent(fmt.Errorf("read the conversation in %s: %w", id, err))
	}
	chat.Instructions = instructionsIn(chat.Earlier)
	task.Chat = &chat
	return nil
}

func instructionsIn(messages []llm.Message) string {
	var texts []string
	for _, m := range messages {
		if m.Role == llm.System {
			texts = append(texts, m.Content)
		}
	}
	return strings.Join(texts, "\n\n")
}
