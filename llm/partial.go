package llm

import (
	"strings"
	"sync"
)

// thinkers holds the model ids whose replies have begun inside a think block, as
// when the chat template writes the opening tag. Only the closing tag gives that away.
type thinkers struct{ ids sync.Map }

// watch returns a decoder that tells req.OnProgress and req.OnText of the reply while d reads a stream.
func (t *thinkers) watch(req Request, d decoder) decoder {
	return watcher{d, func() {
		if req.OnProgress != nil {
			req.OnProgress()
		}
		if req.OnText != nil {
			t.show(req, d.text())
		}
	}}
}

func (t *thinkers) show(req Request, soFar string) {
	before, _, closed := strings.Cut(soFar, thinkClose)
	if closed && !strings.Contains(before, thinkOpen) {
		t.ids.Store(req.Model, true)
	}
	if _, thinks := t.ids.Load(req.Model); closed || !thinks {
		if answer := answerSoFar(soFar); answer != "" {
			req.OnText(answer)
		}
	}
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

// answerSoFar returns the part of an unfinished text that is neither reasoning, nor a call, nor perhaps the start of a tag.
func answerSoFar(text string) string {
	_, text = splitThinking(text)
	text, _, _ = strings.Cut(text, callOpen)
	if i := strings.LastIndexByte(text, '<'); i >= 0 {
		for _, tag := range []string{thinkOpen, thinkClose, callOpen} {
			if strings.HasPrefix(tag, text[i:]) {
				return strings.TrimSpace(text[:i])
			}
		}
	}
	return strings.TrimSpace(text)
}
