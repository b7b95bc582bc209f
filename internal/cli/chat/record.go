package chat

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/fsx"
	"leather/llm"
)

const recordFile = "last.json"

// Setup is the flags that say whom a conversation is with. It holds no
// permission: what may be written and run is said anew at each launch.
type Setup struct {
	// Agent is a name, or the absolute path of a file.
	Agent  string   `json:"agent,omitempty"`
	Paths  []string `json:"paths,omitempty"`
	System string   `json:"system,omitempty"`
}

// Record is a conversation as it is kept for --resume.
type Record struct {
	Setup
	Messages []llm.Message `json:"messages"`
	Turns    int           `json:"turns"`
	Usage    api.Usage     `json:"usage"`
}

// Last returns the conversation that was saved last in dir. If there is none, the error is [os.ErrNotExist].
func Last(dir string) (r Record, err error) {
	if dir == "" {
		return r, os.ErrNotExist
	}
	path := filepath.Join(dir, recordFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s is not a conversation: %w", path, err)
	}
	return r, nil
}

func (r *Record) add(result agent.Result, answered bool) {
	if result.Conversation != nil {
		r.Messages = result.Conversation
	}
	if answered {
		r.Turns++
	}
	r.Usage.Add(result.Usage)
}

// save scrubs again, as a secret may have become known since an earlier turn.
func (r *Record) save(dir string, scrub func(string) string) error {
	clean := *r
	clean.System = scrub(r.System)
	clean.Messages = slices.Clone(r.Messages)
	for i := range clean.Messages {
		clean.Messages[i].Content = scrub(clean.Messages[i].Content)
	}
	data, err := json.Marshal(clean)
	if err != nil {
		return err
	}
	return fsx.ReplaceFile(filepath.Join(dir, recordFile), data)
}
