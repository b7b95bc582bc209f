package tools

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/textx"
)

// The most bytes that each part of the index takes, however large the window.
const (
	maxListBytes  = 32 << 10
	maxNotesBytes = 48 << 10
)

const indexOpening = "Skills hold instructions for particular tasks. " +
	"When one fits the task, call read_skill with its name first, and follow it."

// WriteIndex sets what the system prompt says of the on-demand skills. The list
// of them takes at most an eighth of a window of that many tokens, and so do the routing notes.
func (l *Library) WriteIndex(windowTokens int) {
	if p := l.Pack; p != nil {
		budget := windowTokens / 2 // an eighth, at four bytes a token
		p.Index = indexOpening + "\n" + listSkills(p.skills, min(budget, maxListBytes)) +
			routingNotes(p.notes, min(budget, maxNotesBytes))
	}
}

// listSkills says as much of each skill as the budget allows for all of them.
func listSkills(skills []*api.Skill, budget int) string {
	const search = "Call list_skills with a few words of the task to find the right one."
	for _, width := range []int{1024, 240, 100} {
		lines := make([]string, len(skills))
		for i, s := range skills {
			lines[i] = "- " + s.Name + ": " + Summary(s, width)
		}
		if text := strings.Join(lines, "\n"); len(text) <= budget {
			return text
		}
	}
	names := make([]string, len(skills))
	sources := map[string]bool{}
	for i, s := range skills {
		names[i], sources[s.Labels[api.SourceLabel]] = s.Name, true
	}
	if text := search + " They are: " + strings.Join(names, ", "); len(text) <= budget {
		return text
	}
	text := fmt.Sprintf("There are %d, too many to list here. %s", len(skills), search)
	delete(sources, "")
	if len(sources) > 0 {
		text += " Their sources: " + textx.Excerpt(strings.Join(slices.Sorted(maps.Keys(sources)), ", "), 200)
	}
	return text
}

// routingNotes gives each note whole, or else its name: half a rule would mislead.
func routingNotes(notes []*api.Skill, budget int) (text string) {
	var left []string
	for _, s := range notes {
		if note := "\n\n" + s.Spec.RoutingNotes; len(text)+len(note) <= budget {
			text += note
		} else {
			left = append(left, s.Name)
		}
	}
	if len(left) > 0 {
		text += "\n\nRead these notes on choosing and using the skills with read_skill: " + textx.Excerpt(strings.Join(left, ", "), 400)
	}
	return text
}

// Summary returns a skill's description on one line of about that many bytes at most.
func Summary(s *api.Skill, width int) string {
	return textx.Excerpt(strings.Join(strings.Fields(s.Spec.Description), " "), width)
}
