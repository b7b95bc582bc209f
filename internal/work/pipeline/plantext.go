package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Text returns the plan for a person to read. Its first line says where it goes, and what it holds is not escaped.
func (p Plan) Text() string {
	var head []string
	body := p.Input
	switch {
	case p.Request != nil:
		head, body = append([]string{p.Method + " " + p.URL}, lines("%s: %s", p.Headers)...), describe([]byte(p.Body))
	case p.Tool != "":
		head = []string{p.Tool + " " + string(p.Args)}
	case p.Script != "":
		head = append([]string{strings.TrimSpace(p.Script)}, lines("{{%s}} = %s", p.Values)...)
	case len(p.Command) > 0:
		head = []string{commandLine(p.Command)}
	case p.Agent != "":
		head = []string{"agent/" + p.Agent}
	default:
		head = []string{string(p.Set)}
	}
	if body != "" {
		head = append(head, "", body)
	}
	return strings.Join(head, "\n")
}

func lines(format string, values map[string]string) (all []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all = append(all, fmt.Sprintf(format, name, values[name]))
	}
	return all
}

// commandLine quotes a word only where it would not be plain where it ends.
func commandLine(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\r\n\"") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}
