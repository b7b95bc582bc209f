package builtin

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/internal/base/proc/sandbox"
)

// maxLinks is how many symbolic links the kernel follows in one path.
const maxLinks = 40

// resolve follows the symbolic links in an absolute path, which need not exist. It also returns the links that it met.
func resolve(path string) (target string, links []string) { return resolveWith(path, os.Readlink) }

func resolveWith(path string, readlink func(string) (string, error)) (target string, links []string) {
	target = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		to, err := readlink(next)
		if err != nil || len(links) == maxLinks {
			target = next
			continue
		}
		if filepath.IsAbs(to) {
			target = "/"
		}
		links = append(links, next)
		rest = append(strings.Split(to, "/"), rest...)
	}
	return target, links
}

func resolved(path string) string {
	target, _ := resolve(path)
	return target
}

// pathSet is some files and directories, and the symbolic links that lead to them.
type pathSet struct{ targets, links []string }

func (s *pathSet) add(paths ...string) {
	for _, path := range paths {
		if filepath.IsAbs(path) {
			target, links := resolve(path)
			s.targets = append(s.targets, target)
			s.links = append(s.links, links...)
		}
	}
}

// covers reports whether a resolved path is in the set, or below a directory of it.
// It ignores case, as some file systems do.
func (s *pathSet) covers(path string) bool {
	path = strings.ToLower(path)
	return slices.ContainsFunc(s.targets, func(target string) bool { return sandbox.Within(strings.ToLower(target), path) })
}

// reliesOn reports whether replacing path would change the set's files, or where their names lead.
func (s *pathSet) reliesOn(path string) bool {
	return s.covers(path) || anyBelow(path, s.targets) || anyBelow(path, s.links)
}

func anyBelow(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return sandbox.Within(dir, path) })
}

func belowAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return sandbox.Within(dir, path) })
}

// outermost returns the paths that lie within no other of them, sorted.
func outermost(paths []string) (kept []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !belowAny(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
