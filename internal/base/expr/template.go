package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"leather/internal/base/textx"
)

// Template is text with placeholders. A placeholder holds an expression, or env:NAME.
// A value is data: a placeholder inside one is never filled in.
type Template []Segment

// Segment is one piece of a [Template]: literal text, an expression, or the name of an environment variable.
type Segment struct {
	Text       string
	Expression *Expression
	Env        string
}

var (
	envPlaceholder = regexp.MustCompile(`^env[:.]\s*(\w+)$`)
	// A name may be written with a dot before it, as Go's templates have it.
	dottedName = regexp.MustCompile(`^\.[\pL_][\w.]*$`)
)

const literalBraces = `; to write the braces themselves, use {{"{{"}}`

// ParseTemplate compiles the placeholders of text.
func ParseTemplate(text string) (Template, error) {
	var t Template
	for text != "" {
		start := strings.Index(text, "{{")
		if start < 0 {
			return append(t, Segment{Text: text}), nil
		}
		if start > 0 {
			t = append(t, Segment{Text: text[:start]})
		}
		source, length := Placeholder(text[start:])
		if length == 0 {
			return nil, fmt.Errorf("%q is never closed with }}%s", textx.Excerpt(text[start:], 30), literalBraces)
		}
		segment, err := parsePlaceholder(source)
		if err != nil {
			return nil, fmt.Errorf("%w%s", err, literalBraces)
		}
		t = append(t, segment)
		text = text[start+length:]
	}
	return t, nil
}

func parsePlaceholder(source string) (Segment, error) {
	if m := envPlaceholder.FindStringSubmatch(source); m != nil {
		return Segment{Env: m[1]}, nil
	}
	if dottedName.MatchString(source) {
		source = source[1:]
	}
	e, err := Compile(source)
	return Segment{Expression: e}, err
}

// Placeholder returns what stands in the placeholder with which text starts, and the length of the whole.
// That is 0 if it never ends.
// Braces in the expression's own strings and maps do not end it.
func Placeholder(text string) (source string, length int) {
	var quote byte
	depth := 0
	for i := len("{{"); i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], "}}"):
			return strings.TrimSpace(text[len("{{"):i]), i + len("}}")
		}
	}
	return "", 0
}

// Filler fills in templates. Each of its methods escapes the values for one kind of place.
type Filler struct {
	Source Source
	// Env reads an environment variable. Nil leaves {{env:NAME}} as it is written, for text that is only shown.
	Env func(name string) (string, error)
}

// MaxBytes is the most that a filled template may hold.
const MaxBytes = 64 << 20

var errTooLarge = errors.New("the template expands past the limit of 64 MiB")

// Part is a piece of a filled template.
type Part struct {
	Text string
	// IsData tells the value of an expression from what the template's author wrote or keeps in the environment.
	IsData bool
	Value  any
	IsEnv  bool
}

// Parts fills in a template, and escapes nothing.
func (f Filler) Parts(text string) ([]Part, error) {
	t, err := ParseTemplate(text)
	if err != nil {
		return nil, err
	}
	parts := make([]Part, len(t))
	size := 0
	for i, segment := range t {
		parts[i], err = f.part(segment)
		if err != nil {
			return nil, err
		}
		size += len(parts[i].Text)
		if size > MaxBytes {
			return nil, errTooLarge
		}
	}
	return parts, nil
}

func (f Filler) part(s Segment) (Part, error) {
	switch {
	case s.Expression != nil:
		value, err := f.Source.Value(s.Expression)
		return Part{Text: Text(value), IsData: true, Value: Normalize(value)}, err
	case s.Env == "":
		return Part{Text: s.Text}, nil
	case f.Env == nil:
		return Part{Text: "{{env:" + s.Env + "}}", IsEnv: true}, nil
	}
	value, err := f.Env(s.Env)
	return Part{Text: value, IsEnv: true}, err
}

// Join returns the text of the parts, with each value passed through escape.
func Join(parts []Part, escape func(string) string) string {
	var b strings.Builder
	for _, part := range parts {
		if part.IsData {
			part.Text = escape(part.Text)
		}
		b.WriteString(part.Text)
	}
	return b.String()
}
