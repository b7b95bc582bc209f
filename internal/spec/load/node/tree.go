package node

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Scalar returns a string that stands at line.
func Scalar(value string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Line: line}
}

// Map returns a map of alternating keys and values.
func Map(line int, content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Line: line, Content: content}
}

// List returns a list.
func List(line int, items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Line: line, Content: items}
}

// IsNull reports whether n is absent or has no value.
func IsNull(n *yaml.Node) bool { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// IsMap reports whether n is a map.
func IsMap(n *yaml.Node) bool { return n != nil && n.Kind == yaml.MappingNode }

// IsList reports whether n is a list.
func IsList(n *yaml.Node) bool { return n != nil && n.Kind == yaml.SequenceNode }

// Pairs yields the keys and values of m, and nothing if it is no map.
func Pairs(m *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; IsMap(m) && i+1 < len(m.Content); i += 2 {
			if !yield(m.Content[i], m.Content[i+1]) {
				return
			}
		}
	}
}

// Items returns the items of a list, or any other value as the only item.
func Items(n *yaml.Node) []*yaml.Node {
	switch {
	case IsNull(n):
		return nil
	case IsList(n):
		return n.Content
	}
	return []*yaml.Node{n}
}

func find(m *yaml.Node, key string) int {
	for i := 0; IsMap(m) && i < len(m.Content); i += 2 {
		if m.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// Get returns the value of key in m, or nil.
func Get(m *yaml.Node, key string) *yaml.Node {
	if i := find(m, key); i >= 0 {
		return m.Content[i+1]
	}
	return nil
}

// String returns the text of a scalar as it was typed, or "".
func String(n *yaml.Node) string {
	if IsNull(n) || n.Kind != yaml.ScalarNode {
		return ""
	}
	return n.Value
}

// Take removes key from m and returns its value, or nil.
func Take(m *yaml.Node, key string) *yaml.Node {
	value := Get(m, key)
	if i := find(m, key); i >= 0 {
		m.Content = slices.Delete(m.Content, i, i+2)
	}
	return value
}

// Set gives key a value in the map m.
func Set(m *yaml.Node, key string, value *yaml.Node) {
	if i := find(m, key); i >= 0 {
		m.Content[i+1] = value
		return
	}
	m.Content = append(m.Content, Scalar(key, value.Line), value)
}

// Move takes the given keys out of m, into a new map.
func Move(m *yaml.Node, keys ...string) *yaml.Node {
	moved := Map(m.Line)
	for _, key := range keys {
		if i := find(m, key); i >= 0 {
			moved.Content = append(moved.Content, m.Content[i], m.Content[i+1])
			Take(m, key)
		}
	}
	return moved
}

// OnLine puts n and all under it on one line, and returns it.
func OnLine(n *yaml.Node, line int) *yaml.Node {
	n.Line = line
	for _, child := range n.Content {
		OnLine(child, line)
	}
	return n
}
