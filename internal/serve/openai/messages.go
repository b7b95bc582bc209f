package openai

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"leather/internal/agent/document"
	"leather/internal/work/ask"
	"leather/llm"
)

// message is one of a request's. Clients send back whole replies, so its other keys are those that leather wrote itself.
type message struct {
	Role string `json:"role"`
	// Name tells the people of one conversation apart.
	Name string `json:"name"`
	// Content is a text or a list of [part].
	Content   json.RawMessage   `json:"content"`
	ToolCalls []json.RawMessage `json:"tool_calls"`
}

type part struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url"`
	File struct {
		Name string `json:"filename"`
		Data string `json:"file_data"`
	} `json:"file"`
}

var roles = map[string]llm.Role{"system": llm.System, "developer": llm.System, "user": llm.User, "assistant": llm.Assistant}

// said is a message, read.
type said struct {
	role  llm.Role
	text  string
	files []document.File
}

// conversationOf makes the last of the user's messages the question, and all others its history.
func conversationOf(ctx context.Context, messages []message) (question ask.Message, err error) {
	all, last, files := make([]said, len(messages)), -1, 0
	for i, m := range messages {
		all[i], err = m.read(fmt.Sprintf("messages[%d]", i))
		if err != nil {
			return question, err
		}
		if all[i].role != llm.System {
			last = i
		}
		files += len(all[i].files)
	}
	switch {
	case last < 0 || all[last].role != llm.User:
		return question, invalid("messages", "must end with one from the user")
	case strings.TrimSpace(all[last].text) == "" && len(all[last].files) == 0:
		return question, invalid(fmt.Sprintf("messages[%d].content", last), "is empty")
	case files > ask.MaxFiles:
		return question, invalid("messages", "hold %d files and images, and the limit is %d", files, ask.MaxFiles)
	}
	question.Text, question.Files = all[last].text, all[last].files
	first := all[slices.IndexFunc(all, func(s said) bool { return s.role == llm.User })]
	question.Conversation = ask.Opening(first.text, first.files)
	for i, s := range all {
		if i == last {
			continue
		}
		earlier, err := s.asEarlier(ctx)
		if err != nil {
			return question, err
		}
		if earlier.Content != "" {
			question.Earlier = append(question.Earlier, earlier)
		}
	}
	return question, nil
}

// asEarlier returns a message of the history, with what a model reads of its files.
// A client sends a file again with every turn, so one that has failed its own turn must not fail all that follow.
func (s said) asEarlier(ctx context.Context) (llm.Message, error) {
	m := llm.Message{Role: s.role, Content: s.text}
	for _, file := range s.files {
		d, err := document.Convert(ctx, file)
		if unreadable, ok := errors.AsType[*document.Error](err); ok {
			d, err = &document.Document{Text: "(A file is left out: " + unreadable.Message + ")"}, nil
		}
		if err != nil {
			return m, err
		}
		m = ask.WithDocument(m, d)
	}
	return m, nil
}

func (m message) read(param string) (said, error) {
	s := said{role: roles[m.Role]}
	switch {
	case m.Role == "tool" || m.Role == "function" || len(m.ToolCalls) > 0:
		return s, invalid(param, "is part of a tool call; an agent calls only its own tools, which run on the server")
	case s.role == "":
		return s, invalid(param+".role", "is system, developer, user or assistant, not %q", m.Role)
	}
	var parts []part
	if len(m.Content) > 0 && json.Unmarshal(m.Content, &s.text) != nil && json.Unmarshal(m.Content, &parts) != nil {
		return s, invalid(param+".content", "must be a text or a list of parts")
	}
	for i, p := range parts {
		if err := s.add(p, fmt.Sprintf("%s.content[%d]", param, i)); err != nil {
			return s, err
		}
	}
	if m.Name != "" && s.role == llm.User {
		s.text = m.Name + ": " + s.text
	}
	return s, nil
}

func (s *said) add(p part, param string) error {
	switch {
	case p.Type == "text":
		s.text = strings.TrimPrefix(s.text+"\n\n"+p.Text, "\n\n")
		return nil
	case p.Type != "image_url" && p.Type != "file":
		return invalid(param+".type", "is text, image_url or file, not %q", p.Type)
	case s.role != llm.User:
		return invalid(param, "is a file, which only a message from the user can hold")
	}
	file, ok := decodeFile(cmp.Or(p.ImageURL.URL, p.File.Data))
	if !ok {
		return invalid(param, "must hold its bytes as data:TYPE;base64,DATA; the server fetches no address and keeps no uploads")
	}
	file.Name = p.File.Name[strings.LastIndexAny(p.File.Name, `/\`)+1:]
	s.files = append(s.files, file)
	return nil
}

// decodeFile takes a data URL, or bare base64.
func decodeFile(text string) (file document.File, ok bool) {
	if rest, isURL := strings.CutPrefix(text, "data:"); isURL {
		file.MediaType, text, _ = strings.Cut(rest, ";base64,")
	}
	content, err := base64.StdEncoding.DecodeString(text)
	file.Content = content
	return file, err == nil && len(content) > 0
}
