package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"leather/internal/cli"
	"leather/internal/spec/config"
)

// below returns the commands under parent, each before its own.
func below(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			all = append(append(all, cmd), below(cmd)...)
		}
	}
	return all
}

func usage(cmd *cobra.Command) string {
	if cmd.HasAvailableSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return strings.TrimSuffix(cmd.UseLine(), " [flags]")
}

func summary(cmd *cobra.Command) string {
	return strings.TrimSuffix(cmp.Or(cmd.Long, cmd.Short), ".") + "."
}

// option is a flag as its command's help shows it.
type option struct {
	spelling, fallback, doc string
	// setting says that all commands take it.
	setting bool
}

func options(cmd *cobra.Command) (all []option) {
	cli.HelpFlags(cmd).VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, doc := pflag.UnquoteUsage(f)
		o := option{
			spelling: strings.TrimSpace("--" + f.Name + " " + value), doc: doc, setting: f == cmd.Root().PersistentFlags().Lookup(f.Name),
		}
		if f.Shorthand != "" {
			o.spelling = "-" + f.Shorthand + ", " + o.spelling
		}
		if !slices.Contains([]string{"false", "0", "0s", "[]"}, f.DefValue) {
			o.fallback = f.DefValue
		}
		all = append(all, o)
	})
	return all
}

func commandsPage() string {
	p, root := newPage("Commands", "package cli"), cli.Commands()
	p.paragraph("`leather help COMMAND` shows the same in a terminal. The [settings](settings.md) are flags too.\n" +
		"For conventions, and how the commands behave, see [the command line](../commands.md).")
	var index [][]string
	for _, cmd := range root.Commands() {
		index = append(index, []string{"[" + cmd.Name() + "](#leather-" + cmd.Name() + ")", prose(cmd.Short)})
	}
	p.table([]string{"Command", "What it does"}, index)
	for _, cmd := range below(root) {
		p.paragraph("%s %s", strings.Repeat("#", len(strings.Fields(cmd.CommandPath()))), cmd.CommandPath())
		p.paragraph("%s\n\n%s", code(usage(cmd)), prose(summary(cmd)))
		if cmd.Example != "" {
			p.paragraph("```sh\n%s\n```", cmd.Example)
		}
		var rows [][]string
		var settings []string
		for _, o := range options(cmd) {
			if o.setting {
				settings = append(settings, strings.Fields(o.spelling)[0])
			} else {
				rows = append(rows, []string{code(o.spelling), code(o.fallback), prose(o.doc)})
			}
		}
		p.table([]string{"Flag", "Default", "Meaning"}, rows)
		if len(settings) > 0 && !slices.Equal(settings, []string{"--state-dir", "--store"}) {
			p.paragraph("Its main settings: %s.", code(settings...))
		}
	}
	return p.String()
}

const settingsOrder = "A setting comes from its flag, then its variable, then config.yaml, then its default. " +
	"The key state_dir is the flag --state-dir and the variable LEATHER_STATE_DIR."

// settingName is a setting's key, or the one that it would have.
func settingName(s config.Description) string {
	if len(s.Keys) > 0 {
		return s.Keys[0]
	}
	return strings.ReplaceAll(s.Flag, "-", "_")
}

// settingDoc adds to a setting's meaning how it differs from most.
func settingDoc(s config.Description) string {
	switch {
	case s.Flag == "":
		return s.Doc + " Only in config.yaml."
	case len(s.Keys) == 0:
		return s.Doc + " Only as a flag or a variable."
	case len(s.Keys) > 1:
		return s.Doc + " In config.yaml also " + strings.Join(s.Keys[1:], ", ") + "."
	}
	return s.Doc
}

func settingsPage() string {
	p := newPage("Settings", "the table in package config")
	p.paragraph(
		"%s\n`leather doctor` shows each value and where it came from. A running server takes up an edit to a **live** setting;\n"+
			"the others wait for its next start.", settingsOrder)
	var rows [][]string
	for _, s := range config.Describe() {
		typ := s.Type
		if s.Live {
			typ += "; live"
		}
		rows = append(rows, []string{code(settingName(s)), typ, code(s.Default), prose(settingDoc(s))})
	}
	p.table([]string{"Setting", "Type", "Default", "Meaning"}, rows)
	return p.String()
}
