package builtin

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/secret"
)

// gitPaths returns the user's git settings, and the hooks directory that they or a repository at or above dir choose.
func gitPaths(dir string) []string {
	paths := []string{secret.Path("", "~/.gitconfig"), secret.Path("", "~/.config/git")}
	top := dir
	for !exists(top+"/.git") && top != filepath.Dir(top) {
		top = filepath.Dir(top)
	}
	for _, file := range []string{paths[0], paths[1] + "/config", top + "/.git/config"} {
		for _, m := range hooksPath.FindAllSubmatch(readHead(file), -1) {
			paths = append(paths, secret.Path(top, string(m[1])))
		}
	}
	return append(paths, top+"/.git/hooks/pre-commit") // This brings in a hooks directory that is a link.
}

var hooksPath = regexp.MustCompile(`(?im)^\s*hooksPath\s*=\s*"?([^"\r\n]*[^"\s])`)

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
	gitHook   = regexp.MustCompile(`(?i)/\.git(/(modules/.+/|worktrees/.+/)?(hooks(/.*)?|commondir))?$|/\.(githooks|husky)(/|$)`)
	gitConfig = regexp.MustCompile(`(?i)/\.git/(modules/.+/|worktrees/.+/)?config(\.worktree)?$`)
)

func isGitHook(path string) bool {
	return gitHook.MatchString(path) && !strings.HasSuffix(path, ".sample")
}

func isGitConfig(path string) bool { return gitConfig.MatchString(path) }

var (
	gitSection = regexp.MustCompile(`^\[(\w+)( "[^"\\]*")?\]$`)
	// plainGitSetting matches what init, clone, branch and config write in ordinary use. None of it names a program.
	plainGitSetting = regexp.MustCompile(`(?i)^(` +
		`core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)|` +
		`user\.(name|email)|branch\.(remote|merge|rebase)|remote\.(url|fetch)|pull\.(rebase|ff)) = [^\\]*$`)
)

// addsGitCommand reports whether a repository's settings gain a line that could make git run something.
func addsGitCommand(before, after []byte) bool {
	known := gitSettings(before)
	return slices.ContainsFunc(gitSettings(after), func(setting string) bool {
		return !plainGitSetting.MatchString(setting) && !slices.Contains(known, setting)
	})
}

// gitSettings returns each line that is no plain section header, after the name of its section.
func gitSettings(data []byte) (settings []string) {
	section := ""
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		if m := gitSection.FindStringSubmatch(line); m != nil {
			section = m[1]
		} else if line != "" {
			settings = append(settings, section+"."+line)
		}
	}
	return settings
}
