package llm

import (
	"strings"
	"sync"
)

// reasoningModels holds the model ids whose replies have begun inside a think block, as
// when the chat template writes the opening tag. Only the closing tag gives that away.
type reasoningModels struct{ ids sync.Map }

// watch returns a decoder that tells req.OnProgress and req.OnText of the reply while d reads a stream.
func (r *reasoningModels) watch(req Request, d decoder) decoder {
	calls := newCallFinder(req)
	return watcher{d, func() {
		if req.OnProgress != nil {
			req.OnProgress()
		}
		tags := thinkTagsOf(req, d.hasReasoning())
		if req.OnText == nil || tags == anyTags && r.stillThinking(req.Model, d.text()) {
			return
		}
		if answer := answerSoFar(d.text(), tags, calls); answer != "" {
			req.OnText(answer)
		}
	}}
}

// stillThinking reports whether an unfinished text is all reasoning, going by the model's earlier replies.
func (r *reasoningModels) stillThinking(model, text string) bool {
	if strings.HasSuffix(text, thinkClose) {
		return true // what follows the tag decides
	}
	if unopenedThinkingEnd(text) >= 0 {
		r.ids.Store(model, true)
		return false
	}
	_, thinks := r.ids.Load(model)
	return thinks && !strings.HasPrefix(strings.TrimSpace(text), thinkOpen)
}

type watcher struct {
	decoder
	changed func()
}

func (w watcher) event(data []byte) (bool, error) {
	before := w.progress()
	last, err := w.decoder.event(data)
	if err == nil && w.progress() > before {
		w.changed()
	}
	return last, err
}

// answerSoFar returns the part of an unfinished text that is neither reasoning, nor a call, nor perhaps the start of either.
func answerSoFar(text string, tags thinkTags, calls callFinder) string {
	_, text = splitThinking(text, tags)
	text = calls.safePrefix(text)
	text = withoutStartOf(text, thinkOpen)
	text = withoutStartOf(text, thinkClose)
	return strings.TrimSpace(text)
}

// withoutStartOf takes an unfinished mark off the end of a text.
func withoutStartOf(text, mark string) string {
	for n := len(mark) - 1; n > 0; n-- {
		if before, ok := strings.CutSuffix(text, mark[:n]); ok {
			return before
		}
	}
	return text
}
