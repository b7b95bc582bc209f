package builtin

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
)

// gitPaths returns the user's git settings, and the hooks directory that they or a repository at or above dir choose.
func gitPaths(dir string) []string {
	paths := []string{secret.Path("", "~/.gitconfig"), secret.Path("", "~/.config/git")}
	top := repositoryTop(dir)
	for _, file := range append(userGitSettings(), top+"/.git/config") {
		for _, m := range hooksPath().FindAllSubmatch(readHead(file), -1) {
			paths = append(paths, secret.Path(top, string(m[1])))
		}
	}
	return append(paths, top+"/.git/hooks/pre-commit") // This brings in a hooks directory that is a link.
}

func userGitSettings() []string {
	return []string{resolved(secret.Path("", "~/.gitconfig")), resolved(secret.Path("", "~/.config/git/config"))}
}

// repositoryTop returns the nearest directory at or above dir that holds .git, or the root.
func repositoryTop(dir string) string {
	for !exists(dir+"/.git") && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// gitDir returns the directory that holds a work tree's index. In a linked work tree or a submodule, .git only names it.
func gitDir(top string) string {
	if dir, ok := strings.CutPrefix(string(readHead(top+"/.git")), "gitdir: "); ok {
		return absolute(top, strings.TrimSpace(dir))
	}
	return top + "/.git"
}

var hooksPath = textx.LazyRegexp(`(?im)^\s*hooksPath\s*=\s*"?([^"\r\n]*[^"\s])`)

// localRepository returns the repository of a git Source, if that is on this machine.
func localRepository(git *api.Git, baseDir string) []string {
	if git == nil || !git.IsLocal() && !strings.HasPrefix(git.URL, "file://") {
		return nil
	}
	dir := secret.Path(baseDir, strings.TrimPrefix(git.URL, "file://"))
	if _, err := os.Stat(dir + "/.git"); err == nil {
		dir += "/.git"
	}
	return []string{dir}
}

func inGitDir(path string) bool { return strings.Contains(strings.ToLower(path), "/.git/") }

var (
	// gitHook also matches the files that send git to another directory for its hooks.
	gitHook     = textx.LazyRegexp(`(?i)/\.git(/(modules/.+/|worktrees/.+/)?(hooks(/.*)?|commondir))?$`)
	trackedHook = textx.LazyRegexp(`(?i)^(.*)/\.(githooks|husky)(/|$)`)
	gitConfig   = textx.LazyRegexp(`(?i)/\.git/(modules/.+/|worktrees/.+/)?config(\.worktree)?$`)
)

func isGitHook(path string) bool {
	return gitHook().MatchString(path) && !strings.HasSuffix(path, ".sample")
}

// isTrackedHook reports whether a file is where projects keep their hooks. A project that a program has only just made
// has no settings that point git there.
func isTrackedHook(path string, inNewDir bool) bool {
	m := trackedHook().FindStringSubmatch(path)
	return m != nil && (!inNewDir || exists(m[1]))
}

var (
	worktreeGitFile   = textx.LazyRegexp(`^gitdir: ((?:[^\r\n\x00]*/)?\.git)/worktrees/[\w@+-][\w.@+-]*\n?$`)
	worktreeCommonDir = textx.LazyRegexp(`/\.git/worktrees/[^/]+/commondir$`)
)

// isWorktreePointer reports whether a file is as git worktree writes or removes it. It then leads git only to hooks and
// settings that are guarded. Content is nil for a removal.
func isWorktreePointer(path string, content []byte) bool {
	if worktreeCommonDir().MatchString(path) {
		return len(content) == 0 || string(content) == "../..\n"
	}
	if filepath.Base(path) != ".git" {
		return false
	}
	if len(content) == 0 {
		return worktreeGitFile().Match(readHead(path))
	}
	m := worktreeGitFile().FindSubmatch(content)
	if m == nil {
		return false
	}
	// With a hooks directory of its own choice, the repository would run files of the new work tree.
	settings := readHead(absolute(filepath.Dir(path), string(m[1])) + "/config")
	return !hooksPath().Match(settings)
}

func isGitConfig(path string) bool { return gitConfig().MatchString(path) }

var (
	gitSection = textx.LazyRegexp(`^\[(\w+)( "[^"\\]*")?\]$`)
	// plainGitSetting matches what init, clone, branch and config write in ordinary use. None of it names a program.
	plainGitSetting = textx.LazyRegexp(`(?i)^(` +
		`core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)|` +
		`user\.(name|email)|branch\.(remote|merge|rebase)|remote\.(url|fetch)|pull\.(rebase|ff)) = [^\\]*$`)
)

// addsGitCommand reports whether a repository's settings gain a line that could make git run something.
func addsGitCommand(before, after []byte) bool {
	known := gitSettings(before)
	return slices.ContainsFunc(gitSettings(after), func(setting string) bool {
		return !plainGitSetting().MatchString(setting) && !slices.Contains(known, setting)
	})
}

// gitSettings returns each line that is no plain section header, after the name of its section.
func gitSettings(data []byte) (settings []string) {
	section := ""
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		if m := gitSection().FindStringSubmatch(line); m != nil {
			section = m[1]
		} else if line != "" {
			settings = append(settings, section+"."+line)
		}
	}
	return settings
}
