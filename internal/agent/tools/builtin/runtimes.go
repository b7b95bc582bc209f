package builtin

import (
	"path/filepath"
	"regexp"
	"slices"
)

// runtime is an interpreter or a build tool, which runs files that its command line does not name.
type runtime struct {
	// programs matches its names, and scripts the suffixes of its source files.
	programs *regexp.Regexp
	scripts  []string
	// loads matches the files that it finds by itself, relative to the directory of its script or else the current one.
	loads *regexp.Regexp
	// upward is set if it also looks in the directories above.
	upward bool
	// interprets is set if its first operand is a script, and hasCommands if its files hold command lines.
	interprets, hasCommands bool
	// entries are the files that it reads first, and whose commands and imports are followed.
	entries []string
}

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)^(?:` + pattern + `)$`) }

const (
	// Python prefers a module or a package beside its script to one of its own library.
	pythonLoads = `[^/]+\.(pyc?|so)|__pycache__/.+|[^/]+/__init__\.(pyc?|(.+\.)?so)`
	nodeLoads   = `package\.json|[tj]sconfig\.json|deno\.jsonc?|bunfig\.toml|node_modules(/.+)?`
	npmLoads    = nodeLoads + `|\.npmrc|\.yarnrc(\.yml)?|\.yarn/.+|\.pnp\..+|\.pnpmfile\.cjs|[^/]+\.config\.[cm]?[jt]s`
)

var nodeScripts = []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".node"}

var runtimes = []*runtime{
	{programs: whole(`(ba|da|k|z)?sh|source|\.`), scripts: []string{".sh", ".bash"}, interprets: true, hasCommands: true},
	{programs: whole(`(python|pypy)[\d.]*`), scripts: []string{".py", ".pyc", ".so"}, interprets: true, loads: whole(pythonLoads)},
	{programs: whole(`node|deno|bun|tsx|ts-node`), scripts: nodeScripts, interprets: true, loads: whole(nodeLoads), upward: true},
	{programs: whole(`ruby`), scripts: []string{".rb"}, interprets: true},
	{programs: whole(`perl`), scripts: []string{".pl", ".pm"}, interprets: true},
	{programs: whole(`php`), scripts: []string{".php"}, interprets: true, loads: whole(`vendor/.+`)},
	{programs: whole(`lua(jit|[\d.]*)`), scripts: []string{".lua"}, interprets: true, loads: whole(`[^/]+\.(lua|so)`)},
	{programs: whole(`[gm]?awk`), scripts: []string{".awk"}, interprets: true},
	{programs: whole(`java`), scripts: []string{".jar"}},
	{
		programs: whole(`g?make`), scripts: []string{".mk"}, loads: whole(`(gnu)?makefile(\..+)?`),
		hasCommands: true, entries: []string{"GNUmakefile", "makefile", "Makefile"},
	},
	{
		programs: whole(`just`), scripts: []string{".just"}, loads: whole(`\.?justfile`), upward: true,
		hasCommands: true, entries: []string{"justfile", "Justfile", ".justfile"},
	},
	{
		programs: whole(`task`), loads: whole(`taskfile(\.dist)?\.ya?ml`), upward: true,
		hasCommands: true, entries: []string{"Taskfile.yml", "Taskfile.yaml"},
	},
	{
		programs: whole(`npm|pnpm|yarn|bun`), loads: whole(npmLoads), upward: true,
		hasCommands: true, entries: []string{"package.json"},
	},
	{programs: whole(`npx|pnpx|bunx`), loads: whole(npmLoads), upward: true},
	{programs: whole(`uv|poetry|pdm|pipenv`), loads: whole(`(pyproject|uv)\.toml|(uv|poetry)\.lock|Pipfile|setup\.py|\.venv/.+`)},
	{programs: whole(`pytest|unittest|tox|nox`), loads: whole(`.+\.pyc?|(pytest|tox)\.ini|pyproject\.toml|setup\.cfg`)},
	{programs: whole(`rake|bundle|rspec`), loads: whole(`(Rake|Gem)file|\.bundle/.+|.+\.(rb|rake|gemspec)`)},
	{programs: whole(`go`), scripts: []string{".go"}, loads: whole(`.+\.go|go\.(mod|work)`)},
	{programs: whole(`cargo`), loads: whole(`.+\.rs|(.+/)?Cargo\.toml|\.cargo/.+|rust-toolchain(\.toml)?`)},
	{programs: whole(`mvnw?|gradlew?`), loads: whole(`.+\.(java|kts?|gradle)|(.+/)?pom\.xml|(\.mvn|gradle)/.+|gradle\.properties`)},
	{programs: whole(`(docker-)?compose`), loads: whole(`(docker-)?compose(\..+)?\.ya?ml`), upward: true},
}

// runtimesNamed returns what a program is. One can be both an interpreter and a build tool.
func runtimesNamed(program string) []*runtime {
	name := filepath.Base(program)
	return slices.DeleteFunc(slices.Clone(runtimes), func(r *runtime) bool { return !r.programs.MatchString(name) })
}

// runtimeOfScript goes by a file's suffix, and returns nil if that is not known.
func runtimeOfScript(path string) *runtime {
	i := slices.IndexFunc(runtimes, func(r *runtime) bool { return slices.Contains(r.scripts, filepath.Ext(path)) })
	if i < 0 {
		return nil
	}
	return runtimes[i]
}
