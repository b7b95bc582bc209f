package search

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/agent/paging"
	"leather/internal/base/textx"
	"leather/store"
)

const (
	// maxTextBytes is how much of a record's text is searched.
	maxTextBytes = 1 << 20
	// readBytes is more, so that a secret which lies across that limit is still whole when it is scrubbed.
	readBytes = maxTextBytes + 64<<10
)

// Unscrubbed is the scrub function for a reader who may see everything.
func Unscrubbed(text string) string { return text }

// TextOf returns what is searched of a run, a hide or an artifact, without what scrub removes.
func TextOf(r store.Reader, record api.Named, scrub func(string) string) (text string, err error) {
	switch o := record.(type) {
	case *api.Run:
		text, err = runText(r, o)
	case *api.Hide:
		text, err = hideText(r, o)
	case *api.Artifact:
		text = document.RawText(document.File{Content: []byte(o.Content[:min(len(o.Content), readBytes)])})
	}
	// Making a text legible may break a secret up, or reveal one that was escaped.
	text = scrub(textx.Head(text, readBytes))
	return scrub(legible(textx.Head(text, maxTextBytes))), err
}

// hideText returns a hide's file name, and its derived text or else its own. Bytes that are lost or altered give none.
func hideText(r store.Reader, hide *api.Hide) (string, error) {
	var derived struct{ Text string }
	data, err := r.Document(hide.Name)
	if err == nil && json.Unmarshal(data, &derived) == nil {
		return hide.FileName + "\n" + derived.Text, nil
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrAltered) {
		return "", err
	}
	data, err = r.ContentHead(hide.Digest, readBytes)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	return hide.FileName + "\n" + document.RawText(document.File{Name: hide.FileName, MediaType: hide.MediaType, Content: data}), nil
}

// runText returns a run's error and what was said in it, last first, so that the limit spares its answer.
// It leaves out the system prompt, the tools' descriptions and the frames of pages, which all runs of an agent share.
func runText(r store.Reader, run *api.Run) (string, error) {
	journal, err := r.Steps(run.Name, 0)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	add := func(parts ...string) {
		for _, part := range parts {
			if part != "" {
				text.WriteString(part + "\n")
			}
		}
	}
	add(run.Error)
	for _, data := range slices.Backward(journal) {
		if text.Len() >= maxTextBytes {
			break
		}
		var entry agent.Step
		if json.Unmarshal(data, &entry) != nil || entry.Kind == agent.StepSystem || entry.Kind == agent.StepInstructions {
			continue
		}
		add(paging.Unframed(entry.Shown().Text), entry.Error)
		if entry.Reply != nil {
			add(entry.Reply.Message.Content)
			for _, call := range entry.Reply.Message.ToolCalls {
				add(call.Name + " " + string(call.Arguments))
			}
		}
	}
	return text.String(), nil
}

var jsonEscape = textx.LazyRegexp(`\\(?:u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*|[nrtbf"\\/])`)

// legible returns a text without base64, and with the escapes undone in the lines that look like JSON.
// That goes by lines, since JSON also stands within prompts, and may have been cut short.
func legible(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if strings.Contains(line, `":`) || strings.HasPrefix(strings.TrimLeft(line, " \t["), `"`) {
			line = jsonEscape().ReplaceAllStringFunc(line, func(escape string) string {
				return textx.FromJSON(json.RawMessage(`"` + escape + `"`))
			})
		}
		writeWithoutBase64(&out, line)
	}
	return norm.NFC.String(out.String())
}

func writeWithoutBase64(out *strings.Builder, line string) {
	// A line of base64 in a mail has 72 or 76 characters. A path of that length has more slashes.
	const shortest, bytesPerSlash = 72, 12
	written, start := 0, 0
	for end := 0; end <= len(line); end++ {
		if end < len(line) && inBase64(line[end]) {
			continue
		}
		if run := line[start:end]; len(run) >= shortest && strings.Count(run, "/")*bytesPerSlash < len(run) {
			out.WriteString(line[written:start] + "…")
			written = end
		}
		start = end + 1
	}
	out.WriteString(line[written:])
}

func inBase64(b byte) bool {
	return b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9' || b == '+' || b == '/'
}
