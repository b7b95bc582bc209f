package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/spec/load/pack"
)

// nameModel writes a model into the files, and returns the file that says which it is.
// A pack gets it as the defaults of its values, so that another machine can still set its own.
func (f newFiles) nameModel(model api.ModelSpec) (string, error) {
	names := f.names()
	at := slices.IndexFunc(names, func(name string) bool { return path.Base(name) == "model.yaml" })
	if at < 0 {
		return "", fmt.Errorf("there is no model.yaml among %s", strings.Join(names, ", "))
	}
	manifest := names[at]
	file, key := manifest, "spec.%s"
	if declaration := path.Join(path.Dir(manifest), pack.FileName); f[declaration] != nil {
		file, key = declaration, "values.%s.default"
	}
	provider := model.Provider
	if provider == api.ProviderOpenAI {
		provider = ""
	}
	for _, field := range [][2]string{{"provider", provider}, {"endpoint", model.Endpoint.Text}, {"model", model.Model}} {
		if field[1] == "" {
			continue
		}
		if err := f.set(file, fmt.Sprintf(key, field[0]), field[1]); err != nil {
			return "", err
		}
	}
	if model.APIKey.IsZero() {
		return file, nil
	}
	return file, f.set(manifest, "spec.apiKey", model.APIKey)
}

// set gives a value to a key, such as spec.model, in a file of one YAML document. Comments stay.
func (f newFiles) set(file, key string, value any) error {
	var document yaml.Node
	if err := yaml.Unmarshal(f[file], &document); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	node := document.Content[0]
	for name := range strings.SplitSeq(key, ".") {
		node = yamlField(node, name)
	}
	// The API's types have names only for JSON, which is YAML too.
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	var parsed yaml.Node
	if err := yaml.Unmarshal(text, &parsed); err != nil {
		return err
	}
	parsed.Content[0].LineComment = node.LineComment
	*node = *parsed.Content[0]
	for _, part := range node.Content {
		part.Style = 0
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&document); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	f[file] = out.Bytes()
	return nil
}

// yamlField returns the value of a key in a mapping. A key that is missing is added.
func yamlField(mapping *yaml.Node, name string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[1]
		}
	}
	value := &yaml.Node{Kind: yaml.MappingNode}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, value)
	return value
}
