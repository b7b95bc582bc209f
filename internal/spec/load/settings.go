package load

import (
	"go.yaml.in/yaml/v3"

	"leather/internal/spec/load/node"
	"leather/internal/spec/load/short"
)

// Settings reads a config.yaml as leniently as a short file. The node is always
// a map, with aliases expanded and no key repeated; after an error it holds
// what could be read. A scalar's Value is its text as typed.
func Settings(data []byte, file string) (*yaml.Node, []Problem) {
	r := &node.Report{File: file}
	settings := node.Map(1)
	text := node.Text(data, r)
	if !r.Failed() {
		for i, doc := range short.Parse(text, short.Config, r) {
			if i == 0 {
				settings = doc
				continue
			}
			for key, value := range node.Pairs(doc) {
				node.Take(settings, key.Value)
				settings.Content = append(settings.Content, key, value)
			}
		}
	}
	return settings, r.Problems
}
