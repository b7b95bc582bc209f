package builtin

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/internal/base/proc/sandbox"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
)

var (
	networkFault = textx.LazyRegexp(`(?i)network is unreachable|could ?n.t (resolve|connect)|name resolution|` +
		`connection refused|failed to connect|dial (tcp|udp)|ENETUNREACH|EAI_AGAIN|ECONNREFUSED|ENOTFOUND`)
	// fileFault also matches a name on a line of its own, which is how git lists the files that it cannot update.
	fileFault = textx.LazyRegexp(`(?i)no such file|not found|permission denied|nonexistent|can(no|')t |ENOENT|EACCES|` +
		`resource busy|^\t\S+\n?$`)
	writeFault = textx.LazyRegexp(`(?i)read-only file system|EROFS`)
	pathWord   = textx.LazyRegexp(`[\w.~/@+-]+`)
	// projectFault matches what git, go, npm and cargo say when they find no project at or above their directory.
	projectFault = textx.LazyRegexp(`not a git repository|go\.mod file not found|does not contain main module|` +
		`Could not read package\.json|could not find .Cargo\.toml`)
	renameFault = textx.LazyRegexp(`(?i)cross-device link|EXDEV`)
	// variableWord matches a variable as a shell expands it, or as a program names one that it misses.
	variableWord = textx.LazyRegexp(`\$\{?([A-Za-z_]\w*)|\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b`)
)

// refusals returns a line for each limit that a program seems to have met, with the field that lifts it.
// The kernel does not say what it refused, so this goes by the command and by what the program printed.
func (c *confinement) refusals(env []string, printed string, failed bool, withheld []string) string {
	command := strings.Join(c.box.Args, " ")
	var notes []string
	if !c.box.Network && (networkFault().MatchString(printed) || failed && strings.Contains(command, "://")) {
		notes = append(notes, "programs have no network; sandbox.network in the Agent would allow it")
	}
	if c.box.Network && c.namesClosedPort(command, printed, failed) {
		notes = append(notes, "leather's own ports are closed, and no field of sandbox opens them")
	}
	if writeFault().MatchString(printed) {
		notes = append(notes, "programs write only to the work directory and /tmp; sandbox.write in the Agent would allow more")
	}
	if renameFault().MatchString(printed) {
		notes = append(notes, "a directory from before this call cannot be renamed in one step, and nothing can be renamed to or "+
			"from /tmp; use mv, which copies, and then git add -A in place of git mv")
	}
	if strings.Contains(printed, "hardlink different from source") {
		notes = append(notes, "git cannot link the files of a local repository here; use git clone --no-hardlinks")
	}
	if strings.Contains(printed, credentialPlaceholder) {
		notes = append(notes, "credentials in git's settings are hidden; naming the file, such as .git/config, "+
			"in the Agent's sandbox.read would allow it")
	}
	notes = append(notes, c.unreadable(printed)...)
	if projectFault().MatchString(printed) {
		notes = append(notes, c.projectAbove()...)
	}
	mentions := command
	if failed {
		mentions += "\n" + printed
	}
	notes = append(notes, missingVariables(mentions, env, withheld)...)
	var text strings.Builder
	for _, note := range notes {
		fmt.Fprintf(&text, "\n[sandbox: %s]", note)
	}
	return text.String()
}

// namesClosedPort reports whether a closed port is in a command that failed, or in a complaint about the network.
func (c *confinement) namesClosedPort(command, printed string, failed bool) bool {
	var text string
	if failed {
		text = command
	}
	if networkFault().MatchString(printed) {
		text = command + "\n" + printed
	}
	return slices.ContainsFunc(c.box.ClosedPorts, func(port int) bool { return strings.Contains(text, fmt.Sprint(port)) })
}

// unreadable explains the first few paths that a program complains of, and that are there but not in the sandbox.
func (c *confinement) unreadable(printed string) (notes []string) {
	const mostWords, mostNotes = 400, 3
	var words []string
	for line := range strings.Lines(printed) {
		if len(words) < mostWords && fileFault().MatchString(line) {
			words = append(words, pathWord().FindAllString(line, mostWords)...)
		}
	}
	for _, word := range words {
		note := c.explain(word)
		if note != "" && len(notes) < mostNotes && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// explain returns why the sandbox keeps a program from a path, or "".
func (c *confinement) explain(word string) string {
	path := resolved(secret.Path(c.box.Dir, word))
	if !exists(path) {
		// The program may have tried to create it.
		path = filepath.Dir(path)
		word = filepath.Dir(word)
	}
	visible := slices.Concat(c.box.Read, c.box.Write, []string{"/dev", "/proc"})
	if !exists(path) || path == "/tmp" || anyBelow(path, visible) && !slices.Contains(c.box.Hidden, path) {
		return ""
	}
	if belowAny(visible, path) && !belowAny(c.box.Hidden, path) {
		return ""
	}
	if refusal := c.protection.secrets.check(path); refusal != nil {
		return fmt.Sprintf("%s: %v", word, refusal)
	}
	if sandbox.Within(c.protection.secrets.workDir, path) {
		return ""
	}
	return fmt.Sprintf("%s is out of reach; sandbox.read or sandbox.write in the Agent would allow it", filepath.Clean(word))
}

// projectAbove explains that the work directory is only a part of a project.
func (c *confinement) projectAbove() []string {
	marks := []string{".git", "go.mod", "package.json", "Cargo.toml"}
	for dir := filepath.Dir(c.protection.secrets.workDir); dir != "/"; dir = filepath.Dir(dir) {
		isProject := slices.ContainsFunc(marks, func(mark string) bool { return exists(filepath.Join(dir, mark)) })
		if isProject && !belowAny(slices.Concat(c.box.Read, c.box.Write), dir) {
			const note = "the project at %s is above the work directory; sandbox.read or sandbox.write in the Agent would allow it"
			return []string{fmt.Sprintf(note, dir)}
		}
	}
	return nil
}

// missingVariables explains the variables in a text that leather has and the program did not get.
func missingVariables(text string, env, withheld []string) []string {
	var names []string
	for _, m := range variableWord().FindAllStringSubmatch(text, -1) {
		name := m[1] + m[2]
		given := slices.ContainsFunc(env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
		if os.Getenv(name) != "" && !given && name != "_" && !slices.Contains(withheld, name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("programs do not inherit %s; sandbox.env in the Agent would allow it", strings.Join(names, ", "))}
}
