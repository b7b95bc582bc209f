// Package dev holds what is never in the binary: benchmarks, the manual's generator and test helpers.
package dev

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var top = os.DirFS("../..")

// layers lists the parts of the tree from the top down. A part may import only itself and those of later rows.
var layers = [][]string{
	{"dev"},
	{"cmd"},
	{"cli"},
	{"app"},
	{"legacy"},
	{"controllers", "serve"},
	{"work"},
	{"spec", "reconciler"},
	{"agent"},
	{"llm", "mcp", "store"},
	{"base"},
	{"api", "examples", "manifests"},
}

// partOf returns the part that holds a path: a top-level directory, or one in internal.
func partOf(name string) string {
	part, _, _ := strings.Cut(strings.TrimPrefix(name, "internal/"), "/")
	return part
}

func layerOf(part string) int {
	return slices.IndexFunc(layers, func(parts []string) bool { return slices.Contains(parts, part) })
}

// importsByFile returns the imports of each Go file but the tests, whatever its build tags.
func importsByFile(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	err := fs.WalkDir(top, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(top, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			imports[name] = append(imports[name], imported)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}

func TestImportsPointDown(t *testing.T) {
	for file, imports := range importsByFile(t) {
		from := partOf(file)
		if layerOf(from) < 0 {
			t.Errorf("%s is in no layer", file)
		}
		for _, imported := range imports {
			name, ours := strings.CutPrefix(imported, "leather/")
			to := partOf(name)
			if !ours || to == from {
				continue
			}
			if layerOf(to) <= layerOf(from) || from == "agent" && to == "store" {
				t.Errorf("%s imports %s, but %s may not use %s", file, imported, from, to)
			}
		}
	}
}

func TestOnlyTheStoreHoldsSQL(t *testing.T) {
	for file, imports := range importsByFile(t) {
		part := partOf(file)
		if part != "store" && part != "dev" && slices.Contains(imports, "database/sql") {
			t.Errorf("%s imports database/sql", file)
		}
	}
}

// startsProcess matches the calls that start a process without os/exec.
var startsProcess = regexp.MustCompile(`\b(os|syscall|unix)\.(StartProcess|ForkExec|Exec)\(`)

func TestOnlyProcStartsAProcess(t *testing.T) {
	for file, imports := range importsByFile(t) {
		if strings.HasPrefix(file, "internal/base/proc/") || partOf(file) == "dev" {
			continue
		}
		source, err := fs.ReadFile(top, file)
		if err != nil {
			t.Fatal(err)
		}
		if slices.Contains(imports, "os/exec") || startsProcess.Match(source) {
			t.Errorf("%s starts a process by itself; use leather/internal/base/proc", file)
		}
	}
}
