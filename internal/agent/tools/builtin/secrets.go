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
)

var errSecret = errors.New("it holds leather's state or a secret, and no field of sandbox opens it")

var errEnvFile = errors.New("an env file may hold secrets; naming this one in the Agent's sandbox.read would allow it")

// credentials are where leather, and the git, pass and PostgreSQL clients that it uses, find keys unless told otherwise.
var credentials = []string{
	"~/.leather/.state", "/etc/leather/env", "~/.password-store", "~/.gnupg", "~/.pgpass",
	"~/.ssh", "~/.netrc", "~/.git-credentials", "~/.config/git/credentials",
}

// secrets is what one run's tools cannot read.
type secrets struct {
	// own are leather's state, and the files that its secrets refer to.
	own pathSet
	// opened are the paths that the agent's sandbox names. An env file among them can be read.
	opened  []string
	workDir string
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

func isEnvFile(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	isTemplate := slices.Contains([]string{".example", ".sample", ".template", ".dist"}, filepath.Ext(name))
	return name == ".env" || strings.HasPrefix(name, ".env.") && !isTemplate
}

// isOwn is false for a work directory inside the state directory, where the checkouts of git Sources are.
func (s *secrets) isOwn(path string) bool {
	applying := pathSet{targets: slices.DeleteFunc(slices.Clone(s.own.targets), func(dir string) bool {
		return dir != s.workDir && sandbox.Within(dir, s.workDir) && sandbox.Within(s.workDir, path)
	})}
	return applying.covers(path)
}

// checkRead returns why the run that makes a call may not read a file, or nil. The path is absolute.
func (g *guard) checkRead(ctx context.Context, path string) error {
	if tools.WorkspaceOf(ctx).Yolo {
		return nil
	}
	s, err := g.secrets(ctx)
	if err != nil {
		return err
	}
	return s.check(path)
}

func (s *secrets) check(path string) error {
	target, links := resolve(path)
	if s.isOwn(target) {
		return errSecret
	}
	info, err := os.Stat(target)
	if err != nil || info.IsDir() {
		return nil // Opening it says what is wrong.
	}
	// An env file beside this one, or above it, may be a link to it.
	names := append(links, target)
	for dir := filepath.Dir(target); sandbox.Within(s.workDir, dir) && dir != "/"; dir = filepath.Dir(dir) {
		entries, _ := os.ReadDir(dir) // One that cannot be listed shows no links.
		for _, e := range entries {
			if name := filepath.Join(dir, e.Name()); isEnvFile(name) && resolved(name) == target {
				names = append(names, name)
			}
		}
	}
	if slices.ContainsFunc(names, s.isClosedEnvFile) {
		return errEnvFile
	}
	if sandbox.HardLinked(info) && slices.Contains(s.hiddenIn([]string{s.workDir, filepath.Dir(target)}), target) {
		return errSecret
	}
	return nil
}

func (s *secrets) isClosedEnvFile(path string) bool {
	return isEnvFile(path) && !slices.Contains(s.opened, path)
}

// hiddenIn returns leather's own secret files, and searches some directories for env files and for other names of either.
func (s *secrets) hiddenIn(dirs []string) []string {
	hidden := slices.Clone(s.own.targets)
	s.walk(dirs, func(path string, err error) {
		if err != nil {
			hidden = append(hidden, path) // What cannot be searched cannot be shown.
		} else if s.isClosedEnvFile(path) && !isDir(path) {
			hidden = append(hidden, resolved(path))
		}
	})
	linked := hardLinked(hidden)
	if len(linked) == 0 {
		return hidden
	}
	s.walk(dirs, func(path string, _ error) {
		info, err := os.Lstat(path)
		if err == nil && slices.ContainsFunc(linked, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			hidden = append(hidden, path)
		}
	})
	return hidden
}

// walk visits the files below some directories, and each directory that cannot be listed. It passes over leather's own.
func (s *secrets) walk(dirs []string, visit func(path string, err error)) {
	for _, dir := range outermost(dirs) {
		_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error { // The visitor takes the errors.
			switch {
			case errors.Is(err, fs.ErrNotExist):
			case err != nil || !e.IsDir():
				visit(path, err)
			case slices.Contains(s.own.targets, path) && !sandbox.Within(path, s.workDir):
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
