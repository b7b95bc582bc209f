package diff

import (
	"fmt"
	"html"
	"strings"

	"leather/internal/cli/console"
)

// The three sections together stay under the 65,536 characters of a GitHub comment.
const (
	sectionBytes  = 20_000
	blockBytes    = 6_000
	maxValueRunes = 500
)

// Markdown returns the report as a pull-request comment. All users' text is
// inside code, where no markup, link or mention takes effect.
func (r *Report) Markdown(scrub func(string) string) string {
	if !r.Differs() {
		return "### leather diff\n\nNothing changes.\n"
	}
	clean := func(text string) string { return clip(console.Plain(mask(scrub(text))), maxValueRunes) }
	quote := func(text string) string { return span(clean(text)) }
	var changes, risks, others, replays []string
	for _, c := range r.changes {
		changes = append(changes, fmt.Sprintf("%s %s\n\n%s\n", quote(c.ref.String()), c.verb, block(c.lines, scrub)))
	}
	for _, c := range r.consequences {
		if c.risky {
			risks = append(risks, "- ⚠️ "+c.sentence(quote)+"\n")
		} else {
			others = append(others, "- "+c.sentence(quote)+"\n")
		}
	}
	for _, p := range r.replays {
		replays = append(replays, p.markdown(clean))
	}
	// Risks come first, so that they are the last to be left out.
	return section("leather diff", changes) + section("Consequences", append(risks, others...)) + section("Replays", replays)
}

func section(title string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	text := "### " + title + "\n\n"
	for i, item := range items {
		if len(text)+len(item) > sectionBytes {
			text += fmt.Sprintf("\n… and %d more; run `leather diff` to see them.\n", len(items)-i)
			break
		}
		text += item
	}
	return strings.TrimRight(text, "\n") + "\n\n"
}

// ticks returns at least so many backticks, and more than any run of them in text.
func ticks(text string, least int) string {
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func span(text string) string {
	text = console.OneLine(text)
	fence := ticks(text, 1)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func block(lines []string, scrub func(string) string) string {
	var text string
	for i, line := range lines {
		line = clip(scrub(line), maxValueRunes)
		if len(text)+len(line) > blockBytes {
			text += fmt.Sprintf("  … and %d more lines\n", len(lines)-i)
			break
		}
		text += line + "\n"
	}
	if text == "" {
		return ""
	}
	fence := ticks(text, 3)
	return fence + "diff\n" + text + fence + "\n"
}

// markdown uses an HTML table, as a Markdown one holds only single lines. It has
// no empty line, at which Markdown would take over again.
func (p replay) markdown(clean func(string) string) string {
	text := p.title(func(v string) string { return span(clean(v)) }) + "\n\n"
	if p.skipped != "" {
		return text
	}
	cell := func(v string) string {
		return "<pre>" + strings.ReplaceAll(html.EscapeString(clean(v)), "\n", "&#10;") + "</pre></td>"
	}
	text += "<table>\n"
	if p.input != "" {
		text += `<tr><th>input</th><td colspan="2">` + cell(clip(clean(p.input), maxInputRunes)) + "</tr>\n"
	}
	text += "<tr><th></th><th>old</th><th>new</th></tr>\n"
	for _, row := range p.rows() {
		text += "<tr><th>" + row[0] + "</th><td>" + cell(row[1]) + "<td>" + cell(row[2]) + "</tr>\n"
	}
	return text + "</table>\n\n"
}
