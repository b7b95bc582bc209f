package short

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/agent/prompt"
	"leather/internal/base/textx"
	"leather/internal/spec/load/node"
)

// body is the lines of an agent file below its front matter.
type body struct {
	lines []string
	first int // the number of lines[0]
}

func frontMatter(text string, r *node.Report) ([]*yaml.Node, body) {
	lines := strings.Split(text, "\n")
	open := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if open < 0 || strings.TrimSpace(lines[open]) != "---" {
		r.Errorf(1, "", "an agent file starts with front matter: a --- line, name: NAME, and another --- line")
		return nil, body{}
	}
	lines[open] = ""
	end := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "---") })
	if end < 0 {
		r.Errorf(open+1, "", "the front matter is never closed by a --- line")
		return nil, body{}
	}
	docs := Parse(strings.Join(lines[:end], "\n"), Agent, r)
	if len(docs) == 0 {
		docs = append(docs, node.Map(0))
	}
	docs[0].Line = open + 1
	return docs[:1], body{lines: lines[end+1:], first: end + 2}
}

// Scheduling is the keys of a front matter that make a Lifecycle.
var Scheduling = []string{
	"schedule", "queue_input", "time_zone", "day_match", "catch_up", "max_attempts", "priority",
	"queue_batch_size", "queue_max_attempts",
	"node_selector",
}

func (rd *reader) agent(m *yaml.Node, b body) {
	job, enabled := node.Move(m, Scheduling...), rd.flag(m, "enabled")
	system, turns := b.parts(rd.Report)
	rd.filler.Fill(node.List(b.first, system, turns))
	for _, part := range []struct {
		key   string
		value *yaml.Node
	}{{"system_prompt", system}, {"turns", turns}} {
		if part.value.Value == "" && len(part.value.Content) == 0 {
			continue
		}
		if n := node.Get(m, part.key); n != nil {
			rd.Errorf(n.Line, part.key, "is also given by the text below the front matter")
		}
		node.Set(m, part.key, part.value)
	}
	agent := rd.declare(api.KindAgent, m, append(slices.Clone(Scheduling), "enabled")...)
	agent.enabled = enabled
	agent.queueInput = node.String(node.Get(job, "queue_input"))

	head := agent.Object.Head()
	if agent.queueInput == "" && node.String(node.Get(job, "schedule")) == "" {
		for key, value := range node.Pairs(job) {
			if node.String(value) != "" {
				rd.Warnf(key.Line, key.Value, "has no effect without schedule or queue_input")
			}
		}
	} else if head.Name != "" {
		node.Set(job, "agent", node.Scalar(head.Name, m.Line))
		d := rd.job(job)
		d.implied, d.Object.Head().Labels = true, head.Labels
		d.Object.(*api.Lifecycle).Spec.Suspend = enabled != nil && !*enabled
	}
}

// breaks returns the indexes of the lines that hold --- and nothing else, outside code fences.
func (b body) breaks() (found []int) {
	fenced := prompt.Fenced(b.lines)
	for i, line := range b.lines {
		if !fenced[i] && strings.TrimRight(line, " \t") == "---" {
			found = append(found, i)
		}
	}
	return found
}

// parts splits the body at its breaks.
func (b body) parts(r *node.Report) (systemPrompt, turns *yaml.Node) {
	turns = node.List(b.first)
	var rules []int // the lines of the breaks that look like Markdown
	start, declares, headings := 0, false, false
	for _, end := range append(b.breaks(), len(b.lines)) {
		part := body{lines: b.lines[start:end], first: b.first + start}
		if start == 0 {
			systemPrompt = part.text()
			headings = part.hasHeading()
		} else if turn := part.turn(); len(turn.Content) > 0 {
			turns.Content = append(turns.Content, turn)
			declares = declares || len(turn.Content) > 2 || node.Get(turn, "prompt") == nil
			if b.looksLikeRule(start-1, headings) {
				rules = append(rules, part.first-1)
			}
		}
		start = end + 1
	}
	// Whoever opens a turn with a declaration knows what --- does.
	if len(rules) > 0 && !declares {
		r.Warnf(rules[0], "", "this --- looks like Markdown, but it ends the system prompt or a turn, and each part after it "+
			"is a call of the model. For a rule, write *** in its place. If you mean a turn, put clear: false below it")
	}
	return systemPrompt, turns
}

var (
	heading = regexp.MustCompile(`^#{1,6} `)
	// title is a line that --- below it would make a heading.
	title = textx.LazyRegexp(`^\pL[\pL\pN &/'-]{0,40}$`)
)

func (b body) hasHeading() bool {
	fenced := prompt.Fenced(b.lines)
	for i, line := range b.lines {
		if !fenced[i] && heading.MatchString(line) {
			return true
		}
	}
	return false
}

// looksLikeRule reports whether the break at an index underlines a title, comes before a heading,
// or stands apart in a text that has headings.
func (b body) looksLikeRule(at int, headings bool) bool {
	blank := func(i int) bool { return i < 0 || i >= len(b.lines) || strings.TrimSpace(b.lines[i]) == "" }
	next := at + 1
	for next < len(b.lines)-1 && blank(next) {
		next++
	}
	underlines := at > 2 && title().MatchString(b.lines[at-1]) && blank(at-2) && blank(at+1)
	return underlines || heading.MatchString(b.lines[next]) || headings && blank(at-1)
}

func (b body) text() *yaml.Node {
	return node.Scalar(strings.TrimSpace(strings.Join(b.lines, "\n")), b.first)
}

var declaration = regexp.MustCompile(`^(?:(skills|toolsets|tools):(.*)|clear:\s*((?i)true|yes|false|no))$`)

func (b body) turn() *yaml.Node {
	turn := node.Map(b.first)
	for ; len(b.lines) > 0; b.lines, b.first = b.lines[1:], b.first+1 {
		line := strings.TrimSpace(b.lines[0])
		if line == "" {
			continue
		}
		m := declaration.FindStringSubmatch(line)
		if m == nil {
			node.Set(turn, "prompt", b.text())
			break
		}
		if m[1] == "" {
			node.Set(turn, "clear", node.Scalar(m[3], b.first))
			continue
		}
		names := node.Words(spacedComment.ReplaceAllString(m[2], ""), b.first)
		names.Content = append(node.Items(node.Get(turn, m[1])), names.Content...)
		node.Set(turn, m[1], names)
	}
	return turn
}
