package builtin

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/internal/base/proc/sandbox"
)

// homeSettings are the entries of the home directory in which the user's programs keep their settings, their credentials
// and what they run at login. They matter when the work directory or a field of the sandbox holds the home directory.
type homeSettings struct {
	home string
	// entries are those that exist, with the files that they are links to.
	entries pathSet
}

// isSettingsEntry leaves out what git needs if the home directory is itself a repository.
func isSettingsEntry(name string) bool {
	isHidden := strings.HasPrefix(name, ".") || name == "Library"
	return isHidden && !slices.Contains([]string{".git", ".gitignore", ".gitattributes"}, name)
}

func findHomeSettings() homeSettings {
	home, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(home) {
		return homeSettings{}
	}
	h := homeSettings{home: resolved(home)}
	entries, _ := os.ReadDir(h.home) // A program cannot list it either.
	for _, e := range entries {
		path := filepath.Join(h.home, e.Name())
		// A link to a device, as a history that is switched off has, holds nothing.
		if isSettingsEntry(e.Name()) && !sandbox.Within("/dev", resolved(path)) && !sandbox.Within(resolved(path), h.home) {
			h.entries.add(path)
		}
	}
	return h
}

// covers reports whether a path is among the settings, and not within one of open. The path need not exist.
// A directory that holds the whole home directory opens nothing.
func (h homeSettings) covers(path string, open []string) bool {
	if h.home == "" || belowAny(h.narrow(open), path) {
		return false
	}
	rest, inHome := strings.CutPrefix(path, strings.TrimSuffix(h.home, "/")+"/")
	first, _, _ := strings.Cut(rest, "/")
	return inHome && isSettingsEntry(first) || h.entries.covers(path) || anyBelow(path, h.entries.links)
}

func (h homeSettings) narrow(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return sandbox.Within(path, h.home) })
}

// hidden returns the files and directories that make up the settings, less those of open.
func (h homeSettings) hidden(open []string) (paths []string) {
	open = h.narrow(open)
	for queue := slices.Clone(h.entries.targets); len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		switch {
		case belowAny(open, path):
		case !anyBelow(path, open):
			paths = append(paths, path)
		default:
			entries, _ := os.ReadDir(path) // A program cannot list it either.
			for _, e := range entries {
				if e.Type()&os.ModeSymlink == 0 {
					queue = append(queue, filepath.Join(path, e.Name()))
				}
			}
		}
	}
	return paths
}
