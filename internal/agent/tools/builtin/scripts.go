package builtin

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/internal/base/textx"
)

var shebang = textx.LazyRegexp(`^#! *(?:\S*/env +(?:-\S+ +)*)?(\S+)`)

// addScript adds a file that runs in dir. If r is nil, the file's first line or its suffix tells the runtime.
func (h *hostCode) addScript(path string, r *runtime, dir string) {
	if isDir(path) {
		return
	}
	h.named = append(h.named, path)
	if r == nil {
		r = h.runtimeOf(path)
	}
	if r == nil {
		return
	}
	h.search(r, filepath.Dir(resolved(path)))
	h.follow(path, r, dir)
}

func (h *hostCode) runtimeOf(path string) *runtime {
	text := h.source(path)
	if m := shebang().FindStringSubmatch(text); m != nil {
		if found := runtimesNamed(m[1]); len(found) > 0 {
			return found[0]
		}
	}
	if r := runtimeOfScript(path); r != nil || text == "" {
		return r
	}
	return runtimesNamed("sh")[0] // A shell runs a text that has no such line itself.
}

// source returns the text of a file within the roots, or "".
func (h *hostCode) source(path string) string {
	const maxBytes = 1 << 20
	info, err := os.Stat(path)
	if err != nil || info.Size() > maxBytes || !belowAny(h.roots, resolved(path)) {
		return ""
	}
	data := readHead(path)
	if bytes.IndexByte(data, 0) >= 0 {
		return ""
	}
	return string(data)
}

var (
	importLine = textx.LazyRegexp(`(?m)(?:^[ \t]*(?:-?include|import|from|use|source|\.)[ \t]|` +
		`\b(?:from ['"]|(?:require|include)(?:_once|_relative)? *[('"]|(?:import|dofile) *\())(.*)$`)
	nameWord = textx.LazyRegexp(`[\w./-]+`)
)

// follow adds what a file names: its commands, its imports, and other scripts. The arguments choose among its recipes.
func (h *hostCode) follow(path string, r *runtime, dir string, args ...string) {
	path = resolved(path)
	key := path + "\x00" + strings.Join(args, " ")
	if h.followed[key] {
		return
	}
	text := h.source(path)
	if text == "" {
		return
	}
	h.followed[key] = true
	beside := filepath.Dir(path)
	h.addImports(text, r, beside, dir)
	if r.hasCommands && !r.interprets {
		text = commandsFor(parseRecipes(text), args)
	}
	if r.hasCommands {
		h.addCommandLine(text, dir)
	}
	// A script is often named through a variable, as in "$(dirname "$0")/lib.sh".
	for _, word := range nameWord().FindAllString(text, -1) {
		other := runtimeOfScript(word)
		if other == nil || !other.interprets {
			continue
		}
		for _, file := range []string{filepath.Join(beside, word), filepath.Join(dir, word)} {
			if exists(file) {
				h.addScript(file, other, dir)
			}
		}
	}
}

// addImports takes each word of a line that imports for a module, beside the file or in the directory where it runs.
func (h *hostCode) addImports(text string, r *runtime, beside, dir string) {
	for _, m := range importLine().FindAllStringSubmatch(text, -1) {
		for _, word := range nameWord().FindAllString(m[1], -1) {
			h.addModule(word, r, beside, dir)
			h.addModule(word, r, dir, dir)
		}
	}
}

// addModule adds the file or the package that a name stands for in a directory. A dotted name stands for its whole package.
func (h *hostCode) addModule(name string, r *runtime, from, dir string) {
	if r.hasCommands {
		if !r.interprets || strings.Contains(name, "/") {
			h.addScript(filepath.Join(from, name), r, dir) // These include files by their whole names.
		}
		return
	}
	if slices.Contains(r.scripts, filepath.Ext(name)) {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	if !strings.Contains(name, "/") {
		name, _, _ = strings.Cut(strings.TrimLeft(name, "."), ".")
	}
	if name == "" {
		return
	}
	stem := resolved(filepath.Join(from, name))
	place := searchPath{dir: filepath.Dir(stem), module: filepath.Base(stem), runtime: r}
	if h.searched[place] {
		return
	}
	h.searched[place] = true
	entries, _ := os.ReadDir(stem) // Most modules are no directory.
	for _, suffix := range r.scripts {
		h.follow(stem+suffix, r, dir)
		for _, e := range entries {
			if filepath.Ext(e.Name()) == suffix {
				h.follow(filepath.Join(stem, e.Name()), r, dir)
			}
		}
	}
}
