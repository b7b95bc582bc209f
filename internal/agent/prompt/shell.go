package prompt

import (
	"fmt"
	"regexp"
	"strings"

	"leather/internal/base/expr"
)

// Shell prepares a command for sh -c. Each known placeholder becomes a
// reference to a variable that env defines, quoted to stay one word wherever
// it stands. No value is ever part of the script.
func Shell(command string, vars map[string]string) (script string, env []string) {
	var parts []expr.Part
	done := 0
	for _, at := range placeholder.FindAllStringIndex(command, -1) {
		value, ok := lookup(vars, nameIn(command[at[0]:at[1]]))
		if ok {
			parts = append(parts, expr.Part{Text: command[done:at[0]]}, expr.Part{Text: value, IsData: true})
			done = at[1]
		}
	}
	return ShellParts(append(parts, expr.Part{Text: command[done:]}))
}

// ShellParts is [Shell] for a template that has been filled in.
func ShellParts(parts []expr.Part) (script string, env []string) {
	return shellScript(parts, "LEATHER_HOOK_")
}

// plainWord is text that means the same to a shell wherever it stands.
var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// ShellConstants returns a script in which each value is one word that the shell does not read as code.
// Unless it is a plain word, the script sets a variable to it on a line of its own, and refers to that.
func ShellConstants(parts []expr.Part) string {
	var merged []expr.Part
	for _, part := range parts {
		part.IsData = part.IsData && !plainWord.MatchString(part.Text)
		if last := len(merged) - 1; last >= 0 && !part.IsData && !merged[last].IsData {
			merged[last].Text += part.Text
		} else {
			merged = append(merged, part)
		}
	}
	script, variables := shellScript(merged, "leather_value_")
	var b strings.Builder
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&b, "%s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
	}
	return b.String() + script
}

// shellScript refers to each value through a variable, whose name is the prefix and a number.
func shellScript(parts []expr.Part, prefix string) (script string, env []string) {
	var q quoting
	if len(parts) > 0 && !parts[0].IsData && strings.HasPrefix(parts[0].Text, "#") {
		q.open = []byte{'#'}
	}
	var b strings.Builder
	for i, part := range parts {
		if part.IsData || part.IsEnv {
			name := fmt.Sprint(prefix, len(env)+1)
			env = append(env, name+"="+strings.ReplaceAll(part.Text, "\x00", ""))
			b.WriteString(q.reference(name))
			continue
		}
		text := part.Text
		dangling := q.read(text)
		if dangling && i < len(parts)-1 {
			// Unescaped, it would change the meaning of the reference.
			text = text[:len(text)-1] + `\` + text[len(text)-1:]
		}
		b.WriteString(text)
	}
	return b.String(), env
}

// The contexts that have no opening character of their own.
const (
	bare     = 0
	document = '<'
)

var documentStart = regexp.MustCompile(`^<<-?[ \t]*(\w+)`)

// quoting follows a script far enough to know how a variable must be quoted.
// Getting it wrong splits or garbles a value, but cannot run it.
type quoting struct {
	open      []byte // the quotes, substitutions and comments that are open, innermost last
	delimiter string // of the here-document that is open, or starts on the next line
}

func (q *quoting) context() byte {
	if len(q.open) == 0 {
		return bare
	}
	return q.open[len(q.open)-1]
}

func (q *quoting) reference(name string) string {
	switch q.context() {
	case '\'':
		return `'"${` + name + `}"'`
	case '"', document:
		return `${` + name + `}`
	default:
		return `"${` + name + `}"`
	}
}

// read advances over text, and reports whether it ends in an active backslash or dollar sign.
func (q *quoting) read(text string) (dangling bool) {
	for i := 0; i < len(text); i++ {
		c := text[i]
		in := q.context()
		expands := in != '\'' && in != '#'
		switch {
		case expands && (c == '\\' || c == '$') && i == len(text)-1:
			return true
		case expands && c == '\\':
			i++
		case q.closes(text[i:]):
			q.open = q.open[:len(q.open)-1]
		case !expands:
		case strings.HasPrefix(text[i:], "$("):
			q.open = append(q.open, '(')
			i++
		case c == '`':
			q.open = append(q.open, c)
		case in != '"' && in != document:
			q.unquoted(text, i)
		}
	}
	return false
}

func (q *quoting) closes(rest string) bool {
	switch in := q.context(); in {
	case '\'', '"', '`':
		return rest[0] == in
	case '(':
		return rest[0] == ')'
	case '#':
		return rest[0] == '\n'
	case document:
		if rest[0] != '\n' || !strings.HasPrefix(strings.TrimLeft(rest[1:], "\t"), q.delimiter+"\n") {
			return false
		}
		q.delimiter = ""
		return true
	}
	return false
}

func (q *quoting) unquoted(text string, i int) {
	switch c := text[i]; {
	case c == '\'' || c == '"' || c == '(':
		q.open = append(q.open, c)
	case c == '#' && i > 0 && strings.ContainsRune(" \t\n;", rune(text[i-1])):
		q.open = append(q.open, c)
	case c == '\n' && q.delimiter != "":
		q.open = append(q.open, document)
	case c == '<':
		if m := documentStart.FindStringSubmatch(text[i:]); m != nil {
			q.delimiter = m[1]
		}
	}
}
