package prompt

import (
	"regexp"
	"strings"
)

// maxNesting bounds how often a line is marked.
const maxNesting = 16

var fenceLine = regexp.MustCompile("^\\s*(?:[-*+] +|\\d+[.)] +)?(`{3,}|~{3,})([^`]*)$")

// Fenced reports, for each line of a Markdown text, whether it is part of a code fence. It departs from CommonMark to
// read prompts as their authors mean them: a fence that names a language nests in another, and one that is never
// closed is none, so that it cannot swallow the rest of the file.
func Fenced(lines []string) []bool {
	type fence struct {
		mark string
		line int
	}
	var open []fence
	fenced := make([]bool, len(lines))
	for i, line := range lines {
		m := fenceLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		mark := m[1]
		language := strings.TrimSpace(m[2])
		switch last := len(open) - 1; {
		case last >= 0 && !strings.HasPrefix(mark, open[last].mark):
		case last < 0 || language != "" && len(open) < maxNesting:
			open = append(open, fence{mark, i})
		case language == "":
			for j := open[last].line; j <= i; j++ {
				fenced[j] = true
			}
			open = open[:last]
		}
	}
	return fenced
}
