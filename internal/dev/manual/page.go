package main

import (
	"fmt"
	"strings"

	"leather/api"
)

// page is a Markdown file in the making.
type page struct{ strings.Builder }

// newPage starts a page that is made from source.
func newPage(title, source string) *page {
	p := new(page)
	fmt.Fprintf(p, "<!-- Generated from %s by \"make docs\". Do not edit. -->\n\n# %s\n", source, title)
	return p
}

func (p *page) paragraph(format string, args ...any) { fmt.Fprintf(p, "\n"+format+"\n", args...) }

// table writes nothing if there are no rows.
func (p *page) table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	p.paragraph("| %s |\n|%s", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(p, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
		}
		p.WriteString("|\n")
	}
}

// prose keeps plain text from being read as Markdown.
var prose = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "__", `\_\_`, "~", `\~`).Replace

// code lists the words that are not empty, each as code.
func code(words ...string) string {
	var spans []string
	for _, word := range words {
		if word != "" {
			spans = append(spans, "`"+word+"`")
		}
	}
	return strings.Join(spans, ", ")
}

func indexPage() string {
	p := newPage("Reference", "the code")
	p.table([]string{"Page", "Lists"}, [][]string{
		{"[Commands](commands.md)", "Each command and its flags"},
		{"[Settings](settings.md)", "The flags, variables and keys of config.yaml that all commands share"},
		{"[HTTP routes](http.md)", "Each route of the server"},
		{"[Built-in tools](tools.md)", "The tools for files, the web, programs, skills and subagents"},
		{"[Metrics](metrics.md)", "What Prometheus can scrape"},
		{"[shell-tools.json](shell-tools.md)", "The keys of the file that shell-mcp serves"},
	})
	rows := map[bool][][]string{}
	for _, kind := range api.Kinds() {
		rows[kind.Record] = append(rows[kind.Record], []string{fmt.Sprintf("[%s](%s)", kind.Name, kindFile(kind)), prose(kind.Doc)})
	}
	p.paragraph("## Resources\n\nYou write these in [files](../files.md). `leather explain KIND` shows the same in a terminal.")
	p.table([]string{"Kind", "What it is"}, rows[false])
	p.paragraph("## Records\n\nleather writes these, and `leather get` reads them.")
	p.table([]string{"Kind", "What it is"}, rows[true])
	p.paragraph("## Metadata\n\nEvery kind has these fields under `metadata`.")
	p.fields(shapeOf[api.Metadata]())
	p.paragraph("## Secret\n\nA field of type secret is a [reference](../files.md#secrets), with one or more of these keys.")
	p.fields(shapeOf[api.Secret]())
	return p.String()
}
