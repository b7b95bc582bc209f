package eval

import (
	"leather/api"
	"leather/internal/agent"
	"leather/llm"
)

// historyOf returns what was said before a run of a conversation. The notes say what a case cannot keep of that.
func historyOf(chat *agent.Chat) (history []api.CaseMessage, notes []string) {
	if chat == nil {
		return nil, nil
	}
	whole := true
	for _, m := range chat.Earlier {
		whole = whole && len(m.ToolCalls) == 0 && len(m.Images) == 0
		if m.Content != "" && (m.Role == llm.User || m.Role == llm.Assistant && len(m.ToolCalls) == 0) {
			history = append(history, api.CaseMessage{Role: string(m.Role), Content: m.Content})
		}
	}
	if !whole {
		notes = append(notes, "the history of the case lacks the tool calls and pictures of earlier turns")
	}
	if chat.Instructions != "" {
		notes = append(notes, "the case lacks the system messages that the run's asker sent")
	}
	return history, notes
}

// chatOf returns the conversation that a case continues, or nil.
func chatOf(c api.Case) *agent.Chat {
	if len(c.History) == 0 {
		return nil
	}
	chat := new(agent.Chat)
	for _, m := range c.History {
		chat.Earlier = append(chat.Earlier, llm.Message{Role: llm.Role(m.Role), Content: m.Content})
	}
	return chat
}
