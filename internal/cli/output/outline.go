package output

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"leather/internal/cli/console"

	"go.yaml.in/yaml/v3"
)

// Outline writes a struct for a person to read: as YAML with the keys in their
// order, less some at the top. Unlike a YAML encoder, it never folds or quotes
// text of several lines, so a prompt reads, and differs, line by line.
func Outline(v any, without ...string) (string, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return "", err
	}
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(console.Plain(string(data))), &doc); err != nil {
		return "", err
	}
	return entries(doc.Content[0], without), nil
}

func entries(n *yaml.Node, without []string) string {
	var b strings.Builder
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			if len(item.Content) > 0 {
				b.WriteString("-" + Indent(entries(item, nil), "  ")[1:] + "\n")
			} else {
				b.WriteString("-" + afterKey(item))
			}
		}
		return b.String()
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if !slices.Contains(without, pair[0].Value) {
			fmt.Fprintf(&b, "%s:%s", console.OneLine(pair[0].Value), afterKey(pair[1]))
		}
	}
	return b.String()
}

// afterKey returns a value as it follows its key, to the end of its last line.
func afterKey(n *yaml.Node) string {
	text := n.Value
	switch {
	case len(n.Content) > 0:
		return "\n" + Indent(entries(n, nil), "  ") + "\n"
	case n.Kind == yaml.MappingNode:
		return " {}\n"
	case n.Kind == yaml.SequenceNode:
		return " []\n"
	case strings.Contains(text, "\n"):
		text, ends := strings.CutSuffix(text, "\n")
		marker := " |"
		if !ends {
			marker += "-"
		}
		return marker + "\n  " + strings.NewReplacer("\n", "\n  ", "\r", `\r`).Replace(text) + "\n"
	case text == "" || text != strings.TrimSpace(text):
		text = strconv.Quote(text)
	}
	return " " + text + "\n"
}
