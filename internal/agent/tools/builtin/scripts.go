package builtin

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/secret"
	"leather/mcp"
)

var (
	commandEnd = regexp.MustCompile("[;&|\n(`]")
	// launcher matches a word that runs the next one.
	launcher = regexp.MustCompile(`^(\w+=.*|[.!{]|source|exec|env|nice|nohup|time|if|then|else|do|while|` +
		`(.*/)?((ba|da|z)?sh|python[\d.]*|node|ruby|perl|php|lua|awk))$`)
	scriptName = regexp.MustCompile(`\.(sh|bash|py|[cm]?js|ts|rb|pl|php|lua|awk|jar|go)$`)
	asWords    = strings.NewReplacer(`"`, "", `'`, "", ")", " ", "${PWD}/", "./", "$PWD/", "./", "${HOME}/", "~/", "$HOME/", "~/")
)

// scriptsIn returns the paths at which a shell would look for the programs and scripts that a command line runs.
// The files that it only reads or writes are left out.
func scriptsIn(line string) (paths []string) {
	dirs := []string{"."}
	for _, command := range commandEnd.Split(line, -1) {
		words := strings.Fields(asWords.Replace(command))
		if len(words) == 2 && words[0] == "cd" {
			dirs = append(dirs, words[1])
			continue
		}
		for _, name := range programsAmong(words) {
			paths = append(paths, name)
			for _, dir := range dirs[1:] {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

func programsAmong(words []string) (paths []string) {
	launched := false
	for i, word := range words {
		switch {
		case word == "", strings.HasPrefix(word, "-"):
			continue
		case i == 0 && !strings.Contains(word, "/"):
			paths = append(paths, onPath(word)...)
		case i == 0, launched, scriptName.MatchString(word):
			paths = append(append(paths, word), onPath(word)...)
		}
		launched = (i == 0 || launched) && launcher.MatchString(word)
	}
	return paths
}

// onPath returns every place in PATH at which a program of this name would be found.
func onPath(name string) (paths []string) {
	if strings.Contains(name, "/") {
		return nil
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// serverFiles returns an MCP server's program and scripts. For shell-mcp they include its file, and the scripts in that.
func serverFiles(spec *api.MCPServerSpec, baseDir string) []string {
	if spec.Command == "" {
		return nil
	}
	words := []string{spec.Command}
	for _, arg := range spec.Args {
		words = append(words, arg.Text)
	}
	paths := commandFiles(spec.Command, words[1:])
	at := slices.IndexFunc(words, func(word string) bool { return filepath.Base(word) == "shell-mcp" })
	if at < 0 {
		return paths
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
		_ = json.Unmarshal(readHead(secret.Path(baseDir, name)), &file) // shell-mcp runs nothing from a file that is broken.
		paths = append(paths, name)
		for _, tool := range file.Tools {
			paths = append(paths, commandFiles(tool.Command, tool.Args)...)
		}
	}
	return paths
}

// commandFiles is [scriptsIn] for a program and its arguments.
func commandFiles(command string, args []string) []string {
	paths := programsAmong(append([]string{command}, args...))
	if i := slices.Index(args, "-c"); i >= 0 && i+1 < len(args) {
		paths = append(paths, scriptsIn(args[i+1])...)
	}
	return paths
}
