package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/spec/load"
	"leather/internal/spec/load/node"
)

func (l *loader) readConfig() error {
	data, err := readFile(l.ConfigFile)
	if err != nil {
		return fmt.Errorf("read the settings: %w", err)
	}
	if data == nil {
		l.missingConfig()
		return nil
	}
	root, problems := load.Settings(data, l.ConfigFile)
	var errs []error
	for _, p := range problems {
		if p.Warning {
			l.warn("%s", p)
		} else {
			errs = append(errs, errors.New(p.String()))
		}
	}
	l.yaml, l.hasConfig = map[string]value{}, len(root.Content) > 0
	l.readKeys("", root)
	return errors.Join(errs...)
}

func (l *loader) missingConfig() {
	if l.IsSet("config") {
		l.warn("%s: %s does not exist, so no settings file is read", l.chosen["config"].place, l.ConfigFile)
	} else if _, err := os.Stat(filepath.Join(l.WorkDir, "config.yaml")); err == nil {
		l.warn("./config.yaml is not read unless you pass --config config.yaml or set LEATHER_CONFIG")
	}
}

func (l *loader) place(n *yaml.Node) string { return fmt.Sprintf("%s:%d", l.ConfigFile, n.Line) }

func (l *loader) readKeys(prefix string, mapping *yaml.Node) {
	for keyNode, n := range node.Pairs(mapping) {
		key, place := prefix+keyNode.Value, l.place(keyNode)
		row, known := findSetting(cmp.Or(yamlAliases[key], key))
		switch {
		case (key == "tools" || key == "notify") && (node.IsMap(n) || node.IsNull(n)):
			l.readKeys(key+".", n)
		case key == "version": // classic workspaces carry one, which means nothing
		case !known:
			l.warn("%s: unknown key %q%s", place, key, suggestion(key))
		case row.is(notYAML):
			l.warn("%s: %s can only be given as --%s or %s", place, key, row.flag(), row.env())
		default:
			v, err := l.readValue(row, n)
			if err != nil {
				l.warn("%s: %s %v, so it is passed over", place, key, err)
				continue
			}
			v.source, v.place = fromYAML, place
			l.yaml[row.key] = v
		}
	}
}

var envPlaceholder = regexp.MustCompile(`^\{\{\s*env[:.]\s*(\w+)\s*\}\}$`)

// readValue turns a node into the text that a flag would hold.
func (l *loader) readValue(row setting, n *yaml.Node) (value, error) {
	kind := row.kind.name
	switch {
	case node.IsNull(n):
		return value{}, nil
	case kind == kindRates && n.Kind == yaml.MappingNode:
		return l.readRates(n), nil
	case kind == kindRates:
		return value{}, errors.New("must be a map, such as api.github.com: 10/m")
	case kind == kindSecret && n.Kind == yaml.MappingNode:
		return l.readSecret(n)
	case kind == kindSecret && envPlaceholder.MatchString(n.Value):
		return value{ref: api.Secret{Env: envPlaceholder.FindStringSubmatch(n.Value)[1]}}, nil
	case (kind == kindList || kind == kindBackends) && n.Kind == yaml.SequenceNode:
		return readNames(n, ","), nil
	case kind == kindPatterns && n.Kind == yaml.SequenceNode:
		return readNames(n, "\n"), nil
	case kind == kindBackends:
		return value{}, errors.New("must be a list")
	case kind == kindDatabase && n.Kind != yaml.ScalarNode:
		return value{text: n.Tag}, nil // refused later: passing it over would choose another store
	case n.Kind != yaml.ScalarNode:
		return value{}, errors.New("must be a single value")
	}
	return value{text: strings.TrimSpace(n.Value)}, nil
}

// readNames joins a list of names, or of maps that each have one.
func readNames(list *yaml.Node, separator string) value {
	var names []string
	for _, item := range list.Content {
		// A map in braces has its whole text for a Value, secrets and all. Only a pattern is meant as that.
		if node.IsMap(item) && separator == "," {
			item = node.Get(item, "name")
		}
		names = append(names, cmp.Or(item, new(yaml.Node)).Value)
	}
	return value{text: strings.Join(names, separator)}
}

var rate = regexp.MustCompile(`^[1-9]\d{0,8}/[smh]$`)

func (l *loader) readRates(mapping *yaml.Node) value {
	var limits []string
	for name, limit := range node.Pairs(mapping) {
		if rate.MatchString(limit.Value) {
			limits = append(limits, name.Value+"="+limit.Value)
		} else {
			l.warn("%s: the rate limit of %s must be N/s, N/m or N/h, so %q is passed over", l.place(name), name.Value, limit.Value)
		}
	}
	return value{text: strings.Join(limits, ",")}
}

func (l *loader) readSecret(mapping *yaml.Node) (v value, err error) {
	places := map[string]*string{"env": &v.ref.Env, "file": &v.ref.File, "pass": &v.ref.Pass}
	for key, n := range node.Pairs(mapping) {
		field, ok := places[key.Value]
		if !ok || n.Kind != yaml.ScalarNode {
			return value{}, errors.New("must be text, {env: NAME}, {file: PATH} or {pass: ENTRY}")
		}
		*field = n.Value
	}
	if v.ref.File != "" {
		v.ref.File = l.absolute(v.ref.File)
	}
	return v, nil
}

func suggestion(typed string) string {
	var keys []string
	for _, row := range table {
		if !row.is(notYAML) {
			keys = append(keys, row.key)
		}
	}
	return textx.Suggest(typed, keys)
}
