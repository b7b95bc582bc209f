package builtin

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/proc/sandbox"
	"leather/internal/base/secret"
	"leather/mcp"
)

// hostCode is the code that hooks, steps and MCP servers run outside the sandbox. One rule finds it: a command runs the files
// that it names and those that its [runtime] finds by itself, and each of these runs what it names in turn.
type hostCode struct {
	// roots are the directories whose files are read for what they name.
	roots []string
	// named are the files that a command or a script names. They need not exist.
	named []string
	// searched are the places in which a runtime would find more.
	searched map[searchPath]bool
	followed map[string]bool
}

// searchPath is the files below dir that match a pattern or, if there is none, that are the module of that name.
type searchPath struct {
	dir     string
	pattern *regexp.Regexp
	module  string
	runtime *runtime
}

func newHostCode(roots []string) *hostCode {
	return &hostCode{roots: roots, searched: map[searchPath]bool{}, followed: map[string]bool{}}
}

// finds reports whether a runtime would find a file by itself. It passes over the search paths within the open directories.
func (h *hostCode) finds(path string, open []string) bool {
	for s := range h.searched {
		if sandbox.Within(s.dir, path) && s.matches(path) && !s.isOpen(path, open) {
			return true
		}
	}
	return false
}

// findsBelow reports whether a runtime would take a directory at path for a package.
func (h *hostCode) findsBelow(path string, open []string) bool {
	return slices.ContainsFunc(runtimes, func(r *runtime) bool {
		return len(r.scripts) > 0 && h.finds(filepath.Join(path, "__init__"+r.scripts[0]), open)
	})
}

func (s searchPath) matches(path string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(path, s.dir), "/")
	if s.pattern != nil {
		return s.pattern.MatchString(name)
	}
	suffix := filepath.Ext(name)
	isSource := slices.Contains(s.runtime.scripts, suffix)
	return isSource && (strings.TrimSuffix(name, suffix) == s.module || sandbox.Within(s.module, name))
}

// isOpen is false for a directory above the searched one, which may have been named for another reason.
func (s searchPath) isOpen(path string, open []string) bool {
	return slices.ContainsFunc(open, func(dir string) bool { return sandbox.Within(s.dir, dir) && sandbox.Within(dir, path) })
}

// addResource adds a resource's hooks and the commands of its steps, or its program if it is an MCP server.
func (h *hostCode) addResource(obj api.Object) {
	baseDir := obj.Head().Origin.BaseDir
	if spec, ok := obj.SpecValue().(*api.MCPServerSpec); ok {
		workDir := secret.Path(baseDir, spec.WorkDir)
		h.roots = append(h.roots, resolved(workDir))
		h.addServer(spec, workDir)
	}
	for _, text := range api.Texts(obj) {
		if strings.Contains(text.Path, ".hooks.") && text.Text != "" {
			h.roots = append(h.roots, resolved(baseDir))
			h.addCommandLine(text.Text, baseDir)
		}
	}
	work, _ := api.WorkOf(obj)
	for _, step := range work.Steps {
		if !step.Run.IsZero() {
			h.roots = append(h.roots, resolved(baseDir))
			h.addCommandLine(step.Run.Script, baseDir)
			h.addCommand(step.Run.Args, baseDir)
		}
	}
}

// addServer adds an MCP server's program. For shell-mcp it also adds its file, and the commands in that.
func (h *hostCode) addServer(spec *api.MCPServerSpec, baseDir string) {
	if spec.Command == "" {
		return
	}
	words := []string{spec.Command}
	for _, arg := range spec.Args {
		words = append(words, arg.Text)
	}
	h.addCommand(words, baseDir)
	at := slices.IndexFunc(words, func(word string) bool { return filepath.Base(word) == "shell-mcp" })
	if at < 0 {
		return
	}
	const variable = "SHELL_MCP_CONFIG"
	for _, name := range append(words[at+1:], spec.Env[variable].Text, os.Getenv(variable), mcp.DefaultShellTools) {
		if name == "" {
			continue
		}
		var file struct {
			Tools []struct {
				Command string
				Args    []string
			}
		}
		path := secret.Path(baseDir, name)
		_ = json.Unmarshal(readHead(path), &file) // shell-mcp runs nothing from a file that is broken.
		h.named = append(h.named, path)
		for _, tool := range file.Tools {
			h.addCommand(append([]string{tool.Command}, tool.Args...), baseDir)
		}
	}
}
