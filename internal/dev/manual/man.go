package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"leather/internal/cli"
	"leather/internal/spec/config"
)

// manual is a man page in the making.
type manual struct{ strings.Builder }

// roff keeps text from being read as requests or escapes, and its dashes and quotes as typed.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`, "…", "...", "\n", "\n\\&").Replace(text)
}

func newManual(name string, section int, about string) *manual {
	m := new(manual)
	fmt.Fprintf(m, ".TH %s %d \"\" leather\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n", strings.ToUpper(name), section, name, roff(about))
	return m
}

func (m *manual) section(title, text string) { fmt.Fprintf(m, ".SH %s\n%s\n", title, roff(text)) }

func (m *manual) item(term, fallback, doc string) {
	if fallback != "" {
		doc += " Default: " + fallback
	}
	fmt.Fprintf(m, ".TP\n\\fB%s\\fR\n%s\n", roff(term), roff(doc))
}

func (m *manual) command(cmd *cobra.Command) {
	fmt.Fprintf(m, ".PP\n\\fB%s\\fR\n.PP\n%s\n", roff(usage(cmd)), roff(summary(cmd)))
	for _, o := range options(cmd) {
		m.item(o.spelling, o.fallback, o.doc)
	}
	if cmd.Example != "" {
		fmt.Fprintf(m, ".PP\nFor example:\n.PP\n.RS\n.nf\n%s\n.fi\n.RE\n", roff(cmd.Example))
	}
}

// manPages returns leather(1), a page for each command, and leather-settings(5).
func manPages() files {
	root, pages := cli.Commands(), files{"man1/shell-mcp.1": ".so man1/leather-shell-mcp.1\n"}
	top := newManual("leather", 1, "run LLM agents from a directory of resource files")
	top.section("SYNOPSIS", usage(root))
	top.section("COMMANDS", "Each has a page of its own, such as leather-apply(1).")
	for _, cmd := range root.Commands() {
		top.item(cmd.Name(), "", cmd.Short+".")
		m := newManual("leather-"+cmd.Name(), 1, cmd.Short)
		m.WriteString(".SH DESCRIPTION\n")
		m.command(cmd)
		for _, sub := range below(cmd) {
			fmt.Fprintf(m, ".SS %s\n", sub.Name())
			m.command(sub)
		}
		m.section("SEE ALSO", "leather(1), leather-settings(5)")
		pages["man1/leather-"+cmd.Name()+".1"] = m.String()
	}
	top.section("EXIT STATUS", "0, or 1 for a failure, or 2 for a mistake in usage.")
	top.section("SEE ALSO", "leather-settings(5). For the fields of resources, run leather explain.")
	pages["man1/leather.1"] = top.String()

	settings := newManual("leather-settings", 5, "the flags, variables and config.yaml of leather")
	settings.section("DESCRIPTION", settingsOrder)
	for _, s := range config.Describe() {
		settings.item(settingName(s)+" ("+s.Type+")", s.Default, settingDoc(s))
	}
	settings.section("SEE ALSO", "leather(1), leather-doctor(1)")
	pages["man5/leather-settings.5"] = settings.String()
	return pages
}
