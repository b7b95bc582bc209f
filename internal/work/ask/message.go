// Package ask hands a message to an agent on a server, and follows what comes of it.
//
// A message is a hide and an item like any other input, so its run is claimed, journalled, parked and settled as all are.
// message.go stores it, trace.go works out where the work on any hide stands, why.go what holds it up,
// and follow.go waits for its end.
package ask

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/work/intake"
	"leather/internal/work/step"
	"leather/llm"
	"leather/store"
)

// Queues selects the queues in which messages wait for their Agents.
var Queues = store.Selector{Prefix: "@ask"}

// Queue returns the queue in which messages wait for an Agent.
func Queue(agentName string) string { return Queues.Prefix + "/" + agentName }

// ChannelQueue returns the queue in which the messages of a Channel wait for its agent.
func ChannelQueue(channelName string) string { return "@channel/" + channelName }

// MaxFiles is how many files and images may come with one message.
const MaxFiles = 64

// Message is what someone says to an agent.
type Message struct {
	Text  string          `json:"text"`
	Files []document.File `json:"files,omitempty"`
	// Earlier is the conversation that it continues. Its system messages follow the agent's system prompt.
	Earlier []llm.Message `json:"earlier,omitempty"`
	// Conversation is the same in all the messages of one, so that a canary keeps them on one side. It may be empty.
	Conversation string  `json:"conversation,omitempty"`
	Options      Options `json:"options,omitzero"`
	// Source says how it came, and By from whom.
	Source string `json:"-"`
	By     string `json:"-"`
	// Details are kept with its hide, and [DetailsOf] reads them from its item.
	Details map[string]string `json:"-"`
}

// WithDocument returns one of the messages of [Message.Earlier] with a file that came with it.
// Its pictures have had their turn, so a model that cannot see goes on without them.
func WithDocument(m llm.Message, d *document.Document) llm.Message {
	m.Content = strings.TrimSpace(m.Content + "\n\n" + strings.TrimSpace(d.Name+"\n"+d.Text))
	for _, image := range d.Images {
		image.Optional = true
		m.Images = append(m.Images, image)
	}
	return m
}

// Options change one run. Their zero value leaves all to the agent.
type Options struct {
	// Stream has the model's text shown to followers as it is written.
	Stream bool `json:"stream,omitempty"`
	// Vars override the agent's parameters.
	Vars map[string]string `json:"vars,omitempty"`
	// MaxReplyTokens and Compact are those of [agent.Chat].
	Compact        bool `json:"compact,omitempty"`
	MaxReplyTokens int  `json:"maxReplyTokens,omitempty"`
	// The rest replace the agent's own.
	Temperature     *float64        `json:"temperature,omitempty"`
	TopP            *float64        `json:"topP,omitempty"`
	ReasoningEffort string          `json:"reasoningEffort,omitempty"`
	OutputSchema    json.RawMessage `json:"outputSchema,omitempty"`
}

// payload is that of a message's item.
type payload struct {
	Options      Options           `json:"options,omitzero"`
	Details      map[string]string `json:"details,omitempty"`
	Conversation string            `json:"conversation,omitempty"`
}

func payloadOf(item *api.Item) (p payload) {
	_ = json.Unmarshal(item.Payload, &p) // Only Submission writes it.
	return p
}

// OptionsOf returns those of the message that an item stands for.
func OptionsOf(item *api.Item) Options { return payloadOf(item).Options }

// DetailsOf returns those of the message that an item stands for.
func DetailsOf(item *api.Item) map[string]string { return payloadOf(item).Details }

// ConversationOf returns what the messages of one conversation have in common, for the message that an item stands for.
func ConversationOf(item *api.Item) string { return payloadOf(item).Conversation }

// Opening returns a [Message.Conversation] for a caller that sends what it said first again with each message.
func Opening(text string, files []document.File) string {
	parts := []string{strings.TrimSpace(text)}
	for _, f := range files {
		parts = append(parts, digest(f.Content))
	}
	return digest([]byte(strings.Join(parts, "\n")))
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// conversation is a digest of who asks, and of the conversation that they name or else of what they said first.
func (m Message) conversation() string {
	id := m.Conversation
	if i := slices.IndexFunc(m.Earlier, func(earlier llm.Message) bool { return earlier.Role == llm.User }); id == "" && i >= 0 {
		id = Opening(m.Earlier[i].Content, nil)
	}
	if id == "" {
		id = Opening(m.Text, m.Files)
	}
	return digest([]byte(m.By + "\n" + id))
}

// Submission returns the message as it is stored: one item on a queue, a hide of its text, and hides of its other parts.
// The item's hide is the id by which it is followed.
func (m Message) Submission(queue string) (store.Submission, error) {
	encoded, err := json.Marshal(payload{m.Options, m.Details, m.conversation()})
	if err != nil {
		return store.Submission{}, err
	}
	text := api.Hide{HideKind: step.HideMessage, Source: m.Source, MediaType: "text/plain", Details: map[string]string{}}
	text.Name = store.NewID("hide_" + text.HideKind)
	maps.Copy(text.Details, m.Details)
	if m.By != "" {
		text.Details[intake.DetailAskedBy] = m.By
	}
	parts, err := m.parts(text.Name)
	item := api.Item{Queue: queue, Hide: text.Name, HideKind: text.HideKind, Correlation: text.Name, AskedBy: m.By, Payload: encoded}
	hides := append([]store.NewHide{{Hide: text, Content: store.NewBlob([]byte(m.Text))}}, parts...)
	return store.Submission{Hides: hides, Items: []api.Item{item}}, err
}

// ForCuring is [Message.Submission] for a Curing. A file that comes alone is the item itself, as if it had been ingested,
// so that steps read its fields and its bytes.
func (m Message) ForCuring(queue string) (store.Submission, error) {
	if strings.TrimSpace(m.Text) != "" || len(m.Files) != 1 || len(m.Earlier) > 0 {
		return m.Submission(queue)
	}
	file := m.Files[0]
	m.Files = nil
	submission, err := m.Submission(queue)
	if err != nil {
		return submission, err
	}
	hide := &submission.Hides[0]
	hide.MediaType, hide.FileName, hide.Content = file.MediaType, file.Name, store.NewBlob(file.Content)
	return submission, nil
}

// parts returns the hides of the files and of the earlier conversation.
func (m Message) parts(whole string) (hides []store.NewHide, err error) {
	add := func(kind string, f document.File) {
		hide := api.Hide{HideKind: kind, Source: m.Source, MediaType: f.MediaType, FileName: f.Name}
		hide.Details = map[string]string{store.DetailPartOf: whole}
		hides = append(hides, store.NewHide{Hide: hide, Content: store.NewBlob(f.Content)})
	}
	for _, f := range m.Files {
		add(step.HideFile, f)
	}
	if len(m.Earlier) == 0 {
		return hides, nil
	}
	earlier, err := json.Marshal(m.Earlier)
	add(step.HideConversation, document.File{MediaType: "application/json", Content: earlier})
	return hides, err
}

// Recipe returns that of a run which answers a message with these options.
func (o Options) Recipe(def *agent.Definition, earlier []llm.Message) step.Recipe {
	own := *def
	if o.Temperature != nil {
		own.Temperature = o.Temperature
	}
	if o.TopP != nil {
		own.TopP = o.TopP
	}
	if o.ReasoningEffort != "" {
		own.ReasoningEffort = o.ReasoningEffort
	}
	if len(o.OutputSchema) > 0 {
		own.OutputSchema = o.OutputSchema
	}
	chat := &agent.Chat{Earlier: earlier, Compact: o.Compact, MaxReplyTokens: o.MaxReplyTokens}
	return step.Recipe{Definition: &own, Vars: o.Vars, Chat: chat}
}
