// Package prompt fills in the placeholders of prompts and hook commands.
// Values are data: a placeholder inside a value is never expanded.
package prompt

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"leather/internal/base/textx"
)

var placeholder = regexp.MustCompile(`\{\{\s*\.?([\pL\pN_][\pL\pN_.-]*)\s*\}\}`)

// Render replaces each {{name}} and {{.name}} that vars holds, and leaves the
// others as they are. {{a.b}} reads field b of a value that is a JSON object.
// A text that is a valid Go template can use its actions too, such as {{if .name}}.
// The only error is that of passing a limit, and comes with the text as it is.
func Render(text string, vars map[string]string) (string, error) {
	opened := strings.Count(text, "{{")
	if opened == 0 {
		return text, nil
	} else if opened > maxActions {
		return text, errActions
	}
	keyword := false
	size := len(text)
	plain := placeholder.ReplaceAllStringFunc(text, func(m string) string {
		opened--
		keyword = keyword || isKeyword(m)
		value, ok := lookup(vars, nameIn(m))
		size = min(size+len(value), maxBytes+1)
		if ok && size <= maxBytes {
			return value
		}
		return m
	})
	if opened > 0 || keyword {
		switch rendered, err := execute(text, vars); {
		case err == nil:
			return rendered, nil
		case errors.Is(err, errSize) || errors.Is(err, errSteps):
			return text, err
		}
	}
	if size > maxBytes {
		return text, errSize
	}
	return plain, nil
}

// OutputPath fills in the path of a file output.
func OutputPath(path, agent string, now time.Time) (string, error) {
	return Render(path, map[string]string{"date": now.Format(time.DateOnly), "agent": agent})
}

func nameIn(m string) string { return strings.TrimPrefix(strings.TrimSpace(m[2:len(m)-2]), ".") }

func isKeyword(m string) bool {
	return slices.Contains([]string{"end", "else", "break", "continue"}, strings.TrimSpace(m[2:len(m)-2]))
}

func lookup(vars map[string]string, name string) (string, bool) {
	if value, ok := vars[name]; ok {
		return value, true
	}
	head, path, nested := strings.Cut(name, ".")
	if !nested {
		return "", false
	}
	return field(structured(vars[head]), path)
}

// field follows a dotted path through JSON objects.
func field(v any, path string) (string, bool) {
	for key := range strings.SplitSeq(path, ".") {
		object, _ := v.(map[string]any)
		var ok bool
		v, ok = object[key]
		if !ok {
			return "", false
		}
	}
	if text, ok := v.(string); ok {
		return text, true
	}
	text, err := textx.MarshalJSON(v)
	return string(text), err == nil
}

// structured gives back the shape of a payload field that arrived as text, so
// that range can walk a list and if finds false to be false.
func structured(value string) any {
	if value == "false" {
		return false
	}
	if (strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[")) && json.Valid([]byte(value)) {
		dec := json.NewDecoder(strings.NewReader(value))
		dec.UseNumber()
		var v any
		if dec.Decode(&v) == nil {
			return v
		}
	}
	return value
}

// root is the template's data. Its own type tells it from an element that range or with has put in dot.
type root map[string]any

func execute(text string, vars map[string]string) (string, error) {
	source := placeholder.ReplaceAllStringFunc(text, func(m string) string {
		if isKeyword(m) {
			return m
		}
		return fmt.Sprintf("{{placeholder . %q}}", m)
	})
	equal := func(a any, others ...any) bool {
		return slices.ContainsFunc(others, func(b any) bool { return fmt.Sprint(a) == fmt.Sprint(b) })
	}
	t, err := template.New("").Funcs(builders).Funcs(template.FuncMap{
		"placeholder": func(dot any, m string) string {
			if value, ok := field(dot, nameIn(m)); ok {
				return value
			}
			if value, ok := lookup(vars, nameIn(m)); ok {
				return value
			}
			return m
		},
		// Values have lost their types, so they are compared as text.
		"eq": equal,
		"ne": func(a, b any) bool { return !equal(a, b) },
	}).Parse(source)
	if err != nil {
		return "", err
	}
	data := make(root, len(vars))
	for name, value := range vars {
		data[name] = structured(value)
	}
	for _, defined := range t.Templates() {
		countSteps(defined.Root)
	}
	var out output
	err = t.Execute(&out, data)
	return out.text.String(), err
}
