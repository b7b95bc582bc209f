package watch

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fsnotify/fsnotify"
)

// maxLinks ends a loop of symlinks.
const maxLinks = 40

// plan is what to watch. Its paths are absolute and lead through no symlink.
type plan struct {
	dirs    map[string]fs.FileInfo // every directory that needs a watch
	whole   map[string]bool        // those in which every entry matters
	entries map[string]bool        // symlinks and gaps on the way to them
}

func newPlan(dirs []string) *plan {
	p := &plan{dirs: map[string]fs.FileInfo{}, whole: map[string]bool{}, entries: map[string]bool{}}
	for _, dir := range dirs {
		if abs, err := filepath.Abs(dir); err == nil {
			p.follow(abs)
		}
	}
	return p
}

// follow resolves path a name at a time, noting each place where it could come to lead elsewhere.
func (p *plan) follow(path string) {
	at := "/"
	names := strings.Split(path, "/")
	for links := 0; len(names) > 0; {
		entry := filepath.Join(at, names[0])
		names = names[1:]
		if info, err := os.Lstat(entry); err == nil && info.IsDir() {
			at = entry
			continue
		}
		p.entries[entry] = true
		p.add(at)
		target, err := os.Readlink(entry)
		links++
		if err != nil || links > maxLinks {
			return
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		names = append(strings.Split(target, "/"), names...)
	}
	p.whole[at] = true
	p.add(at)
}

func (p *plan) add(dir string) {
	if info, err := os.Stat(dir); err == nil {
		p.dirs[dir] = info
	}
}

// widens reports whether p cares about more of dir than previous did.
func (p *plan) widens(previous *plan, dir string) bool {
	if p.whole[dir] && !previous.whole[dir] {
		return true
	}
	for entry := range p.entries {
		if !previous.entries[entry] && filepath.Dir(entry) == dir {
			return true
		}
	}
	return false
}

func (p *plan) cares(event fsnotify.Event) bool {
	if event.Op == fsnotify.Chmod {
		return false
	}
	path := filepath.Clean(event.Name)
	if p.entries[path] || p.dirs[path] != nil {
		return true
	}
	// A mounted ConfigMap changes by a swap of its ..data symlink.
	name := filepath.Base(path)
	hidden := strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "..") && name != ".agents"
	return p.whole[filepath.Dir(path)] && !hidden
}
