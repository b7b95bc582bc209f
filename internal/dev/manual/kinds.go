package main

import (
	"reflect"
	"slices"
	"strings"

	"leather/api"
	"leather/mcp"
)

func kindFile(kind *api.Kind) string { return strings.ToLower(kind.Name) + ".md" }

func shapeOf[T any]() []api.Field { return api.Fields(reflect.TypeFor[T]()) }

func specOf(kind string) reflect.Type {
	return reflect.TypeOf(api.FindKind(kind).New("").(api.Object).SpecValue()).Elem()
}

func kindPages() files {
	pages := files{}
	for _, kind := range api.Kinds() {
		p := newPage(kind.Name, "package api")
		p.paragraph("%s", prose(kind.Doc))
		if obj, ok := kind.New("").(api.Object); ok && !kind.Record {
			p.paragraph("For examples, and how it behaves, see [its page](../kinds/%s).", kindFile(kind))
			p.paragraph("## Spec\n\nThese stand under `spec`, beside [metadata](README.md#metadata). " +
				"A [short file](../files.md#short-files) spells them in snake_case.")
			p.fields(api.Fields(specOf(kind.Name)))
			p.paragraph("## Status")
			p.fields(api.NestedFields(reflect.TypeOf(obj.StatusValue())))
		} else {
			p.paragraph("## Fields\n\nleather writes these, beside [metadata](README.md#metadata).")
			p.fields(slices.DeleteFunc(slices.Clone(api.NestedFields(reflect.TypeOf(kind.New("")))), func(f api.Field) bool {
				return slices.ContainsFunc(shapeOf[api.Header](), func(h api.Field) bool { return h.Key == f.Key })
			}))
		}
		pages[referenceDir+kindFile(kind)] = p.String()
	}
	return pages
}

func shellToolsPage() string {
	p := newPage("shell-tools.json", "package mcp")
	p.paragraph("The commands that [shell-mcp](../kinds/mcpserver.md#shell-mcp) offers as tools.")
	p.fields(mcp.ShellFields())
	return p.String()
}

// fields writes a table with a row for each field, however deep.
func (p *page) fields(fields []api.Field) {
	header, rows := []string{"Field", "Type", "Default", "Meaning"}, fieldRows("", fields)
	if !slices.ContainsFunc(rows, func(row []string) bool { return row[2] != "" }) {
		header = slices.Delete(header, 2, 3)
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 2, 3)
		}
	}
	p.table(header, rows)
}

func fieldRows(prefix string, fields []api.Field) (rows [][]string) {
	for _, f := range fields {
		name := api.TypeName(f.Type)
		typ := strings.Replace(name, "secret", "[secret](README.md#secret)", 1)
		if len(f.Enum) > 0 {
			typ = strings.Replace(typ, "string", code(f.Enum...), 1)
		}
		if f.Required {
			typ += "; required"
		}
		rows = append(rows, []string{code(prefix + f.Key), typ, code(f.Default), prose(f.Doc)})
		// Conditions are Kubernetes' own, and carry no descriptions.
		if inner, ok := objectPaths[name]; ok && f.Type != reflect.TypeFor[[]api.Condition]() {
			rows = append(rows, fieldRows(prefix+f.Key+inner, api.NestedFields(f.Type))...)
		}
		rows = append(rows, fieldRows(prefix+f.Key+"[].", api.ListedFields(f.Type))...)
	}
	return rows
}

// objectPaths says what stands between a field's key and the keys of what it holds.
var objectPaths = map[string]string{
	"object": ".", "object or list of object": ".", "list of object": "[].", "map of object": ".NAME.",
}
