package builtin

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/internal/base/secret"
	"leather/internal/base/textx"
)

var (
	commandEnd = textx.LazyRegexp("[;&|\n(`]")
	// launcher matches a word after which a program is named.
	launcher = whole(`\w+=.*|[!{]|\d[\d.]*[smh]?|exec|command|env|nice|nohup|time|timeout|sudo|xargs|if|then|elif|else|do|while|` +
		`run|uv|poetry|pdm|pipenv|bundle|npx|pnpx|bunx|docker`)
	directoryFlag = whole(`-C|--(directory|project|prefix|cwd|dir)`)
	fileFlag      = whole(`-f|--(file|makefile|justfile|taskfile)`)
	asWords       = strings.NewReplacer(`"`, "", `'`, "", ")", " ", "$(MAKE)", "make",
		"${PWD}/", "./", "$PWD/", "./", "${HOME}/", "~/", "$HOME/", "~/")
)

// addCommandLine adds what a shell would run. The files that it only reads or writes are left out.
func (h *hostCode) addCommandLine(line, dir string) {
	dirs := []string{dir}
	for _, command := range commandEnd().Split(asWords.Replace(strings.ReplaceAll(line, "\\\n", " ")), -1) {
		words := strings.Fields(command)
		if len(words) == 2 && words[0] == "cd" {
			dirs = append(dirs, secret.Path(dir, words[1]))
			continue
		}
		for _, dir := range dirs {
			h.addCommand(words, dir)
		}
	}
}

// addCommand adds a program, its runtime, and the scripts among its arguments.
func (h *hostCode) addCommand(words []string, dir string) {
	if len(words) == 0 || strings.HasPrefix(words[0], "#") {
		return
	}
	program := words[0]
	args := words[1:]
	if !strings.HasPrefix(program, "-") && !strings.Contains(program, "=") {
		h.addProgram(program, dir)
	}
	found := runtimesNamed(program)
	if len(found) > 0 {
		dir = directoryAmong(args, dir)
	}
	for _, r := range found {
		h.addRuntime(r, args, dir)
	}
	if launcher.MatchString(filepath.Base(program)) || launcher.MatchString(program) || strings.HasPrefix(program, "-") {
		h.addCommand(args, dir)
	}
	for _, arg := range args {
		if r := runtimeOfScript(arg); r != nil && !strings.HasPrefix(arg, "-") {
			h.addScript(secret.Path(dir, arg), r, dir)
		}
	}
}

// directoryAmong returns the directory that a build tool's arguments send it to.
func directoryAmong(args []string, dir string) string {
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		switch {
		case !directoryFlag.MatchString(flag) || flag == "-c":
		case joined:
			return secret.Path(dir, value)
		case i+1 < len(args):
			return secret.Path(dir, args[i+1])
		}
	}
	return dir
}

func (h *hostCode) addProgram(name, dir string) {
	paths := onPath(name)
	if strings.Contains(name, "/") {
		paths = []string{secret.Path(dir, name)}
	}
	for _, path := range paths {
		h.addScript(path, nil, dir)
		// The interpreter of a virtual environment loads the packages in it.
		if above := filepath.Dir(filepath.Dir(path)); exists(path) && exists(above+"/pyvenv.cfg") {
			h.searched[searchPath{dir: resolved(above), pattern: anyFile}] = true
		}
	}
}

var anyFile = whole(`.+`)

func (h *hostCode) addRuntime(r *runtime, args []string, dir string) {
	for _, name := range r.entries {
		h.follow(filepath.Join(dir, name), r, dir, args...)
	}
	for i, arg := range args {
		if i > 0 && fileFlag.MatchString(args[i-1]) && r.hasCommands {
			h.addScript(secret.Path(dir, arg), r, dir)
		}
	}
	at := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if !r.interprets || at < 0 {
		h.search(r, dir)
		return
	}
	flag := ""
	if at > 0 {
		flag = args[at-1]
	}
	switch {
	case flag == "-m":
		h.search(r, dir)
		h.addModule(args[at], r, dir, dir)
		h.addCommand(args[at:], dir) // A module such as pytest is a runtime too.
	case r.hasCommands && strings.HasSuffix(flag, "c"):
		h.addCommandLine(strings.Join(args[at:], " "), dir)
	case flag == "-c", flag == "-e" && !r.hasCommands:
		h.search(r, dir)
		h.addImports(strings.Join(args[at:], " "), r, dir, dir)
	default:
		h.addScript(secret.Path(dir, args[at]), r, dir)
		h.addModule(args[at], r, dir, dir)
	}
}

// search adds what a runtime finds by itself in a directory.
func (h *hostCode) search(r *runtime, dir string) {
	if r.loads == nil || !filepath.IsAbs(dir) {
		return
	}
	for dir = resolved(dir); ; dir = filepath.Dir(dir) {
		h.searched[searchPath{dir: dir, pattern: r.loads}] = true
		if !r.upward || dir == "/" {
			return
		}
	}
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
