package short

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/internal/spec/load/node"
)

// Literals returns the values of a short file by the KEY that FILE#KEY gives them.
func Literals(form Form, text string, r *node.Report) map[string]string {
	docs, _ := documents(form, text, r)
	values := map[string]string{}
	for n, key := range keys(docs) {
		if !node.IsNull(n) {
			values[key] = n.Value
		}
		if strings.HasSuffix(key, ".command") {
			for i, word := range strings.Fields(n.Value) {
				values[wordKey(key, i)] = word
			}
		}
	}
	return values
}

// wordKey names an item of a list of words, or a word of a command.
func wordKey(key string, index int) string { return key + "." + strconv.Itoa(index) }

// keys gives each value a dotted key, such as webhooks.github.secret. A map
// in a list goes by what it is and not by where it stands, so that moving it
// never hands its secret to another.
func keys(docs []*yaml.Node) map[*yaml.Node]string {
	found, taken := map[*yaml.Node]string{}, map[string]int{}
	var visit func(key string, n *yaml.Node)
	visit = func(key string, n *yaml.Node) {
		taken[key]++
		if taken[key] > 1 {
			key += "," + strconv.Itoa(taken[key])
		}
		if n.Kind == yaml.ScalarNode || n.Value != "" {
			found[n] = key[1:]
		}
		for name, value := range node.Pairs(n) {
			visit(key+"."+url.PathEscape(name.Value), value)
		}
		for i, item := range node.Items(n) {
			if node.IsList(n) && node.IsMap(item) {
				visit(key+"."+identity(item), item)
			} else if node.IsList(n) {
				visit(wordKey(key, i), item)
			}
		}
	}
	for _, doc := range docs {
		prefix := ""
		if len(docs) > 1 && node.Get(doc, "name") != nil {
			prefix = "." + identity(doc)
		}
		for name, value := range node.Pairs(doc) {
			visit(prefix+"."+url.PathEscape(name.Value), value)
		}
	}
	return found
}

func identity(m *yaml.Node) string {
	if name := node.String(node.Get(m, "name")); name != "" {
		return url.PathEscape(name)
	}
	address := node.String(node.Get(m, "url"))
	if u, err := url.Parse(address); err == nil {
		address = u.Host + u.Path
	}
	sum := sha256.Sum256([]byte(address + node.String(node.Get(m, "path"))))
	return fmt.Sprintf("%x", sum[:4])
}
