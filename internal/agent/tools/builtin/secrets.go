package builtin

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/proc/sandbox"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
)

var errSecret = errors.New("it holds leather's state or a secret, and no field of sandbox opens it")

var errMayHoldSecrets = errors.New("it may hold secrets; naming it in the Agent's sandbox.read would allow it")

// credentials are where leather, and the git, pass and PostgreSQL clients that it uses, find keys unless told otherwise.
var credentials = []string{
	"~/.leather/.state", "/etc/leather/env", "~/.password-store", "~/.gnupg", "~/.pgpass",
	"~/.ssh", "~/.netrc", "~/.git-credentials", "~/.config/git/credentials",
}

// secrets is what one run's tools cannot read.
type secrets struct {
	// own are leather's state, and the files that its secrets refer to.
	own pathSet
	// opened are the paths that the agent's sandbox names. A file of credentials among them can be read.
	opened []string
	home   homeSettings
	// openInHome are the paths that can be read although they may be among the home directory's settings.
	openInHome []string
	workDir    string
}

// secrets returns what the run that makes a call cannot read. With --yolo, that is nothing of leather's own.
func (g *guard) secrets(ctx context.Context) (*secrets, error) {
	w := tools.WorkspaceOf(ctx)
	if w.Yolo {
		return &secrets{}, nil
	}
	resources, err := g.resources(ctx)
	if err != nil {
		return nil, err
	}
	return g.secretsAmong(resources, w), nil
}

func (g *guard) secretsAmong(resources []api.Object, w tools.Workspace) *secrets {
	settings := g.settings()
	s := &secrets{workDir: resolved(w.Dir), opened: grantedPaths(w, slices.Concat(w.Sandbox.Read, w.Sandbox.Write))}
	s.home = findHomeSettings()
	s.openInHome = append([]string{s.workDir}, s.opened...)
	s.openSettings(toolchainPaths()...)
	if loadedPaths := settings.Guarded.LoadedPaths; loadedPaths != nil {
		s.openSettings(loadedPaths(w.Dir)...)
	}
	s.own.add(settings.StateDir, os.Getenv("PASSWORD_STORE_DIR"), os.Getenv("PGPASSFILE"))
	s.own.add(settings.Guarded.SecretPaths...)
	for _, path := range credentials {
		s.own.add(secret.Path("", path))
	}
	for _, obj := range resources {
		for _, text := range api.Texts(obj) {
			ref := text.Secret
			literalFile := ref.At[:max(strings.LastIndex(ref.At, "#"), 0)]
			for _, file := range []string{ref.File, literalFile} {
				if file != "" {
					s.own.add(secret.Path(obj.Head().Origin.BaseDir, file))
				}
			}
		}
	}
	return s
}

// openSettings keeps some paths readable if they are among the home directory's settings.
func (s *secrets) openSettings(paths ...string) {
	for _, path := range paths {
		if exists(path) {
			s.openInHome = append(s.openInHome, resolved(path))
		}
	}
}

// grantedPaths returns the entries of a sandbox field as absolute paths. Links within the work directory
// are not followed, since the agent can make those.
func grantedPaths(w tools.Workspace, entries []string) (paths []string) {
	for _, entry := range entries {
		path := secret.Path(w.Dir, entry)
		if sandbox.Within(w.Dir, path) {
			paths = append(paths, resolved(w.Dir)+strings.TrimPrefix(path, w.Dir))
		} else {
			paths = append(paths, resolved(path))
		}
	}
	return paths
}

var (
	envFileName  = whole(`\.env(rc)?(\..*)?|.+\.env|\.dev\.vars`)
	templateName = whole(`.*\.(example|sample|template|dist)(\.env)?|(example|sample|template|go)\.env`)
	// credentialFileName matches the files in which clients keep passwords and keys, wherever they are.
	credentialFileName = whole(`\.(netrc|pgpass|pypirc|git-credentials)|id_(rsa|ecdsa|ed25519)`)
	// npmCredential matches a token or a password that is spelled out.
	npmCredential = textx.LazyRegexp(`(?i)(_auth(Token)?|_password)\s*=\s*["']?[^\s"'$]`)
)

func isEnvFile(path string) bool {
	name := filepath.Base(path)
	// This test comes first because it is asked of every file in the work directory.
	if !strings.HasPrefix(name, ".") && !strings.EqualFold(filepath.Ext(name), ".env") {
		return false
	}
	return envFileName.MatchString(name) && !templateName.MatchString(name)
}

func isCredentialFile(path string) bool {
	name := filepath.Base(path)
	if name == ".npmrc" {
		return npmCredential().Match(readHead(path))
	}
	return isEnvFile(path) || credentialFileName.MatchString(name)
}

// isOwn is false for a work directory inside the state directory, where the checkouts of git Sources are.
func (s *secrets) isOwn(path string) bool {
	applying := pathSet{targets: slices.DeleteFunc(slices.Clone(s.own.targets), func(dir string) bool {
		return dir != s.workDir && sandbox.Within(dir, s.workDir) && sandbox.Within(s.workDir, path)
	})}
	return applying.covers(path)
}

// checkRead returns why the run that makes a call may not read a file, or nil. The path is absolute.
// It can be read within open although that is among the home directory's settings.
func (g *guard) checkRead(ctx context.Context, path string, open ...string) error {
	if tools.WorkspaceOf(ctx).Yolo {
		return nil
	}
	s, err := g.secrets(ctx)
	if err != nil {
		return err
	}
	s.openSettings(open...)
	return s.check(path)
}

func (s *secrets) check(path string) error {
	target, links := resolve(path)
	if s.isOwn(target) {
		return errSecret
	}
	if s.home.covers(target, s.openInHome) && !anyBelow(target, s.openInHome) {
		return errMayHoldSecrets
	}
	info, err := os.Stat(target)
	if err != nil || info.IsDir() {
		return nil //nolint:nilerr // Opening it says what is wrong.
	}
	// An env file beside this one, or above it, may be a link to it.
	names := append(slices.Clip(links), target)
	for dir := filepath.Dir(target); sandbox.Within(s.workDir, dir) && dir != "/"; dir = filepath.Dir(dir) {
		entries, _ := os.ReadDir(dir) // One that cannot be listed shows no links.
		for _, e := range entries {
			if name := filepath.Join(dir, e.Name()); isEnvFile(name) && resolved(name) == target {
				names = append(names, name)
			}
		}
	}
	if slices.ContainsFunc(names, s.isClosed) || s.isClosedGitConfig(target) && gitCredential().Match(readHead(target)) {
		return errMayHoldSecrets
	}
	if !sandbox.HardLinked(info) {
		return nil
	}
	hidden, _ := s.search([]string{s.workDir, filepath.Dir(target)})
	if slices.Contains(hidden, target) {
		return errSecret
	}
	return nil
}

// isClosed reports whether a file holds credentials and the agent's sandbox does not name it.
func (s *secrets) isClosed(path string) bool {
	return isCredentialFile(path) && !slices.Contains(s.opened, path)
}

func (s *secrets) isClosedGitConfig(path string) bool {
	return (isGitConfig(path) || slices.Contains(userGitSettings(), path)) && !slices.Contains(s.opened, path)
}

// search returns what cannot be read: leather's own secret files and, in some directories, the home directory's settings,
// files of credentials, and other names of any of those. It also returns the files of git's settings, which may hold some.
func (s *secrets) search(dirs []string) (hidden, gitSettings []string) {
	settings := slices.DeleteFunc(s.home.hidden(s.openInHome), func(path string) bool { return !belowAny(dirs, path) })
	hidden = slices.Concat(s.own.targets, settings)
	skipped := slices.Clone(hidden)
	gitSettings = userGitSettings()
	s.walk(dirs, skipped, func(path string, err error) {
		switch {
		case err != nil:
			hidden = append(hidden, path) // What cannot be searched cannot be shown.
		case s.isClosed(path) && !isDir(path):
			hidden = append(hidden, resolved(path))
		case strings.HasPrefix(filepath.Base(path), "config") && isGitConfig(path):
			gitSettings = append(gitSettings, path)
		}
	})
	gitSettings = slices.DeleteFunc(gitSettings, func(path string) bool { return !s.isClosedGitConfig(path) })
	linked := hardLinked(hidden)
	if len(linked) == 0 {
		return hidden, gitSettings
	}
	s.walk(dirs, skipped, func(path string, _ error) {
		info, err := os.Lstat(path)
		if err == nil && slices.ContainsFunc(linked, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			hidden = append(hidden, path)
		}
	})
	return hidden, gitSettings
}

// walk visits the files below some directories, and each directory that cannot be listed. It passes over the skipped ones.
func (s *secrets) walk(dirs, skipped []string, visit func(path string, err error)) {
	for _, dir := range outermost(dirs) {
		_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error { // The visitor takes the errors.
			switch {
			case errors.Is(err, fs.ErrNotExist):
			case err != nil || !e.IsDir():
				visit(path, err)
			case slices.Contains(skipped, path) && !sandbox.Within(path, s.workDir):
				return fs.SkipDir
			}
			return nil
		})
	}
}

// hardLinked returns those of some files, and of the files at the top of some directories, that have a second name.
func hardLinked(paths []string) (linked []fs.FileInfo) {
	for _, path := range paths {
		files := []string{path}
		if isDir(path) {
			entries, _ := os.ReadDir(path) // What leather cannot list is not leather's.
			for _, e := range entries {
				files = append(files, filepath.Join(path, e.Name()))
			}
		}
		for _, file := range files {
			if info, err := os.Stat(file); err == nil && sandbox.HardLinked(info) {
				linked = append(linked, info)
			}
		}
	}
	return linked
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
