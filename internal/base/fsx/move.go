package fsx

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Move puts a file at a path or, if that is taken, beside it as NAME-2.EXT and so on. It returns where the file is now.
// It replaces nothing, and after a crash the whole file is in at least one of the two places.
func Move(from, to string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return "", err
	}
	to, err := reserve(to)
	if err != nil {
		return "", err
	}
	err = os.Rename(from, to)
	if errors.Is(err, syscall.EXDEV) {
		err = moveAcross(from, to)
	}
	if err != nil {
		_ = os.Remove(to) // The name is given back.
		return "", err
	}
	return to, nil
}

// reserve creates an empty file under the first free name. Unlike a hard link, that works on every file system.
func reserve(path string) (string, error) {
	extension := filepath.Ext(path)
	stem := strings.TrimSuffix(path, extension)
	for n := 2; ; n++ {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if err == nil {
			return path, file.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		path = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}

// moveAcross moves a file to another file system, with its mode and its time.
func moveAcross(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	content, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	if err := ReplaceFile(to, content); err != nil {
		return err
	}
	// Some file systems keep neither.
	_ = os.Chmod(to, info.Mode().Perm())
	_ = os.Chtimes(to, time.Time{}, info.ModTime())
	return os.Remove(from)
}
