package step

import (
	"encoding/json"
	"fmt"
	"strings"

	"leather/internal/agent"
	"leather/internal/work/retry"
	"leather/llm"
)

// The kinds of the hides in which a message to an agent is stored.
const (
	HideMessage = "message"
	HideFile    = "file"
	// HideConversation holds the messages that came before it, as a JSON list of [llm.Message].
	HideConversation = "conversation"
)

// asMessage returns the task of a chat whose hides are a message. Only its files stay inputs, and a text too long to be a prompt.
func asMessage(task agent.Task) (agent.Task, error) {
	hides, chat := task.Inputs, *task.Chat
	task.Inputs, task.Chat = nil, &chat
	for _, in := range hides {
		switch {
		case in.Kind == HideConversation:
			var earlier []llm.Message
			if err := json.Unmarshal(in.Content, &earlier); err != nil {
				return task, retry.Permanent(fmt.Errorf("read the conversation in %s: %w", in.ID, err))
			}
			chat.Earlier = append(earlier, chat.Earlier...)
			chat.Instructions = instructionsIn(earlier)
		// That many bytes are about a quarter of the window. An input can be read in pages.
		case in.Kind == HideMessage && len(in.Content) <= task.Definition.DeclaredWindow():
			task.Message = string(in.Content)
		default:
			task.Inputs = append(task.Inputs, in)
		}
	}
	return task, nil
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
