package openai

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"

	"leather/internal/work/ask"
)

// writeTimeout gives up on a client that has stopped reading.
const writeTimeout = 30 * time.Second

// stream answers with server-sent events. Once it has begun, an error is an event too.
func (e *Endpoint) stream(w http.ResponseWriter, r *http.Request, head completion, withUsage bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // This keeps nginx from holding the events back.
	head.Object = "chat.completion.chunk"
	s := &eventStream{w: w, head: head}
	s.sendChoice(choice{Delta: &content{Role: "assistant", Content: new("")}}, nil)
	outcome, err := e.await(r, head.ID, s.tell)
	if err != nil {
		_, body := e.describe(err)
		s.send(body)
		return
	}
	s.sendAnswer(outcome.Answer)
	s.sendChoice(choice{Delta: &content{Reasoning: warningsOf(outcome)}, FinishReason: finishReasonOf(outcome)}, standingOf(outcome))
	if withUsage {
		head.Choices, head.Usage = []choice{}, usageOf(outcome)
		s.send(head)
	}
	s.write("data: [DONE]")
}

// eventStream writes the chunks of one completion. After an error it writes nothing more.
type eventStream struct {
	w    http.ResponseWriter
	head completion
	err  error
	// text is what has been sent of the model's newest reply, and wait the last word of what the run waits for.
	text, wait string
}

// tell sends what is new in an outcome, or else a comment that keeps the connection alive.
func (s *eventStream) tell(o ask.Outcome) error {
	wait := ""
	if o.Why != "" && !o.Ended() {
		wait = o.Summary()
	}
	switch {
	case wait != "" && wait != s.wait:
		s.sendChoice(choice{Delta: &content{Reasoning: wait + "\n"}}, standingOf(o))
	case !strings.HasPrefix(s.text, o.Draft):
		s.sendText(o.Draft)
	default:
		s.write(": " + string(o.State))
	}
	if wait != "" {
		s.wait = wait
	}
	return s.err
}

// sendText sends what a reply has gained. A stream can take nothing back, so another reply starts a new paragraph.
func (s *eventStream) sendText(text string) {
	added, continues := strings.CutPrefix(text, s.text)
	if !continues {
		added = "\n\n" + text
	}
	s.text = text
	if added != "" {
		s.sendChoice(choice{Delta: &content{Content: &added}}, nil)
	}
}

func (s *eventStream) sendAnswer(answer string) {
	if s.text != "" {
		answer = strings.TrimLeftFunc(answer, unicode.IsSpace) // A draft has none of that.
	}
	s.sendText(answer)
}

func (s *eventStream) sendChoice(c choice, standing *ask.Leg) {
	chunk := s.head
	chunk.Choices, chunk.Leather = []choice{c}, standing
	s.send(chunk)
}

func (s *eventStream) send(value any) {
	data, _ := json.Marshal(value) // Chunks and errors always encode.
	s.write("data: " + string(data))
}

func (s *eventStream) write(line string) {
	if s.err != nil {
		return
	}
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // A writer that has no deadlines has no network that could stall.
	if _, s.err = fmt.Fprint(s.w, line+"\n\n"); s.err == nil {
		s.err = control.Flush()
	}
	_ = control.SetWriteDeadline(time.Time{})
}
