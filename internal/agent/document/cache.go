package document

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// cacheDirs returns where machine code may be kept, the best place first. A service often has no home that it can write to.
func cacheDirs() (dirs []string) {
	if dir, err := os.UserCacheDir(); err == nil {
		dirs = append(dirs, filepath.Join(dir, "leather", "pdfium"))
	}
	return append(dirs, filepath.Join(os.TempDir(), fmt.Sprintf("leather-pdfium-%d", os.Geteuid())))
}

// firstPrivate creates and returns the first directory that this user alone can write to, or "".
// What it holds is run unchecked, so whoever could put a file there could run code as this user.
func firstPrivate(dirs []string) string {
	for _, dir := range dirs {
		if filepath.IsAbs(dir) && isTrusted(filepath.Dir(dir)) && os.MkdirAll(dir, 0o700) == nil && isPrivate(dir) {
			return dir
		}
	}
	return ""
}

// isTrusted reports whether a directory and all above it, as far as they exist, belong to this user or to root.
func isTrusted(dir string) bool {
	var stat unix.Stat_t
	err := unix.Stat(dir, &stat)
	owned := err == nil && (stat.Uid == 0 || int(stat.Uid) == os.Geteuid())
	// Without the sticky bit, anyone who may write to a directory can replace what is in it.
	open := stat.Mode&unix.S_IWOTH != 0 && stat.Mode&unix.S_ISVTX == 0
	if !errors.Is(err, fs.ErrNotExist) && (!owned || open) {
		return false
	}
	parent := filepath.Dir(dir)
	return parent == dir || isTrusted(parent)
}

// isPrivate reports whether a directory is no symlink, is this user's, and takes files from nobody else.
func isPrivate(dir string) bool {
	var stat unix.Stat_t
	if err := unix.Lstat(dir, &stat); err != nil {
		return false
	}
	closed := stat.Mode&unix.S_IFMT == unix.S_IFDIR && stat.Mode&(unix.S_IWGRP|unix.S_IWOTH) == 0
	return closed && int(stat.Uid) == os.Geteuid() && unix.Access(dir, unix.W_OK) == nil
}
