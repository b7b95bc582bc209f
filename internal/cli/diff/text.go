package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"leather/internal/cli/console"
)

const (
	maxInputRunes = 200
	defaultWidth  = 100
	leastWidth    = 36
	labelWidth    = 8
)

// Text returns the report for a terminal. Replays fit its width, which is 0 if unknown.
// scrub removes secrets, before any text is cut or wrapped.
func (r *Report) Text(width int, scrub func(string) string) string {
	var parts []string
	for _, c := range r.changes {
		title := console.OneLine(c.ref.String()) + " " + c.verb
		parts = append(parts, scrub(strings.Join(append([]string{title}, c.lines...), "\n"))+"\n")
	}
	if len(r.consequences) > 0 {
		text := "Consequences\n"
		for _, c := range r.consequences {
			mark := "  "
			if c.risky {
				mark = "! "
			}
			text += mark + c.sentence(func(v string) string { return console.OneLine(mask(scrub(v))) }) + "\n"
		}
		parts = append(parts, text)
	}
	width = max(cmp.Or(width, defaultWidth), leastWidth)
	for _, p := range r.replays {
		parts = append(parts, p.text(width, func(text string) string { return console.Plain(mask(scrub(text))) }))
	}
	return strings.Join(parts, "\n")
}

func (p replay) title(quote func(string) string) string {
	title := "Replay of " + quote(p.agent.String())
	if p.run != nil {
		title += " on " + quote(p.run.Ref().String())
	}
	switch sameAnswer := strings.TrimSpace(p.old.answer) == strings.TrimSpace(p.new.answer); {
	case p.skipped != "":
		return title + ": skipped, as " + quote(p.skipped)
	case !sameAnswer:
		return title + ": the answer differs"
	case !slices.Equal(p.old.calls, p.new.calls):
		return title + ": the tool calls differ"
	}
	return title + ": the same answer"
}

// rows returns a label, the old and the new.
func (p replay) rows() [][3]string {
	calls := func(o outcome) string { return cmp.Or(strings.Join(o.calls, "\n"), "none") }
	return [][3]string{
		{"answer", strings.TrimSpace(p.old.answer), strings.TrimSpace(p.new.answer)},
		{"tools", calls(p.old), calls(p.new)},
		{"tokens", strconv.FormatInt(p.old.tokens, 10), fmt.Sprintf("%d (%+d)", p.new.tokens, p.new.tokens-p.old.tokens)},
	}
}

func (p replay) text(width int, clean func(string) string) string {
	lines := console.Wrap(p.title(func(v string) string { return console.OneLine(clean(v)) }), width)
	if p.skipped != "" {
		return strings.Join(lines, "\n") + "\n"
	}
	const divider = " │ "
	pad := func(text string, to int) string { return text + strings.Repeat(" ", max(0, to-console.Cells(text))) }
	at := func(lines []string, i int) string {
		if i < len(lines) {
			return lines[i]
		}
		return ""
	}
	if p.input != "" {
		for i, line := range console.Wrap(clip(clean(p.input), maxInputRunes), width-labelWidth) {
			lines = append(lines, pad(at([]string{"input"}, i), labelWidth)+line)
		}
	}
	column := (width - labelWidth - console.Cells(divider)) / 2
	for _, row := range append([][3]string{{"", "OLD", "NEW"}}, p.rows()...) {
		left, right := console.Wrap(clean(row[1]), column), console.Wrap(clean(row[2]), column)
		for i := range max(len(left), len(right)) {
			lines = append(lines, strings.TrimRight(pad(at(row[:1], i), labelWidth)+pad(at(left, i), column)+divider+at(right, i), " "))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}
