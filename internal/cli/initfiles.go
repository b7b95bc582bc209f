package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// newFiles is a workspace that is still to be written: the content of each file, by its path.
type newFiles map[string][]byte

func (f newFiles) names() []string { return slices.Sorted(maps.Keys(f)) }

// add puts the files below the directory from into the directory to.
func (f newFiles) add(fsys fs.FS, from, to string) error {
	return fs.WalkDir(fsys, from, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f[path.Join(to, strings.TrimPrefix(name, from))], err = fs.ReadFile(fsys, name)
		return err
	})
}

const ignoreFile = ".gitignore"

// placeReadme returns the name of the workspace's README, which gives way to one that dir has already.
func (f newFiles) placeReadme(dir string) string {
	const usual, other = "README.md", "README.leather.md"
	if _, err := os.Lstat(filepath.Join(dir, usual)); err != nil {
		return usual
	}
	f[other] = f[usual]
	delete(f, usual)
	return other
}

// takeIgnored leaves out the .gitignore if dir has its own, and returns what has to be added to that one.
func (f newFiles) takeIgnored(dir string) string {
	own, err := os.ReadFile(filepath.Join(dir, ignoreFile))
	if err != nil {
		return "" // If it is there but cannot be read, creating it fails.
	}
	ending := "\n"
	if bytes.Contains(own, []byte("\r\n")) {
		ending = "\r\n"
	}
	patterns := strings.Split(strings.TrimPrefix(string(own), "\ufeff"), ending)
	var lacking string
	for line := range strings.Lines(string(f[ignoreFile])) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") && !slices.Contains(patterns, line) {
			lacking += line + ending
		}
	}
	delete(f, ignoreFile)
	if lacking != "" && len(own) > 0 && !bytes.HasSuffix(own, []byte("\n")) {
		return ending + lacking
	}
	return lacking
}

// checkRoom fails if any of the files is in dir already, except for a .gitignore that can be added to.
func (f newFiles) checkRoom(dir string) error {
	var taken []string
	for _, name := range f.names() {
		info, err := os.Lstat(filepath.Join(dir, name))
		if err == nil && name == ignoreFile && info.Mode().IsRegular() {
			continue
		}
		if err == nil {
			taken = append(taken, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	if len(taken) > 0 {
		return fmt.Errorf("nothing was written, as %s already has %s; name another directory", dir, strings.Join(taken, ", "))
	}
	return nil
}

// create writes all the files to dir and adds ignored to its .gitignore, or leaves nothing behind. It replaces none.
func (f newFiles) create(dir, ignored string) error {
	var made creations
	for _, name := range f.names() {
		if err := made.file(filepath.Join(dir, name), f[name]); err != nil {
			return errors.Join(fmt.Errorf("nothing was written: %w", err), made.undo())
		}
	}
	if ignored == "" {
		return nil
	}
	if err := appendText(filepath.Join(dir, ignoreFile), ignored); err != nil {
		return errors.Join(fmt.Errorf("nothing was written: %w", err), made.undo())
	}
	return nil
}

func appendText(name, text string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// creations lists the files and directories that have been made, oldest first.
type creations []string

func (c *creations) file(name string, content []byte) error {
	if err := c.directory(filepath.Dir(name)); err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	// An embedded file has lost its mode, so a script is known by its first line.
	if bytes.HasPrefix(content, []byte("#!")) {
		mode = 0o777
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	*c = append(*c, name)
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func (c *creations) directory(name string) error {
	_, err := os.Stat(name)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(name) == name {
		return err
	}
	if err := c.directory(filepath.Dir(name)); err != nil {
		return err
	}
	if err := os.Mkdir(name, 0o777); err != nil {
		return err
	}
	*c = append(*c, name)
	return nil
}

func (c *creations) undo() (err error) {
	for _, name := range slices.Backward(*c) {
		err = errors.Join(err, os.Remove(name))
	}
	return err
}
