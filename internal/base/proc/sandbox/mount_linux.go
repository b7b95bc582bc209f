package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const readOnly = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID

// newRoot is the file system that the program will see, while it is being put together.
type newRoot struct {
	box  *Box
	root *os.Root
	// sealed are the mounts that become read-only once all mount points have been made in them.
	sealed []*os.File
	staged int
}

// enterRoot replaces the root of this mount namespace with one that holds only what the policy names.
func (b *Box) enterRoot() error {
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	dir := filepath.Join(b.Scratch, "root")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	r := &newRoot{box: b}
	err := r.mountEmpty(dir, "0755")
	if err != nil {
		return err
	}
	r.root, err = os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer r.root.Close()
	for _, step := range []func() error{r.addTemp, r.addTrees, r.addDevices, r.addProc, r.addLinks, r.seal} {
		if err := step(); err != nil {
			return err
		}
	}
	if err := os.Chdir(dir); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot_root: %w", err)
	}
	return unix.Unmount(".", unix.MNT_DETACH)
}

func (r *newRoot) addTemp() error {
	if r.box.Temp == "" {
		return nil
	}
	return r.attach(r.box.Temp, "/tmp", unix.MS_BIND)
}

// addTrees mounts a directory before those within it.
func (r *newRoot) addTrees() error {
	for _, path := range slices.Sorted(slices.Values(slices.Concat(r.box.Read, r.box.Write))) {
		if err := r.addTree(path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// addTree masks a tree before it moves it into place, where another program that shares Temp could rename the way to it.
func (r *newRoot) addTree(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	r.staged++
	stage := r.box.layer("stage", r.staged)
	if info.IsDir() {
		err = os.Mkdir(stage, 0o700)
	} else {
		err = os.WriteFile(stage, nil, 0o600)
	}
	if err != nil {
		return err
	}
	switch i := slices.Index(r.box.Write, path); {
	case i < 0:
		err = bind(path, stage, readOnly|unix.MOUNT_ATTR_NODEV)
	case info.IsDir():
		err = r.mountOverlay(i, stage, info.Mode())
	default:
		err = bind(path, stage, unix.MOUNT_ATTR_NOSUID)
	}
	if err != nil {
		return err
	}
	for file, content := range r.box.Substitutes {
		if !Within(path, file) {
			continue
		}
		if err := r.substitute(stage+strings.TrimPrefix(file, path), content); err != nil {
			return fmt.Errorf("substitute %s: %w", file, err)
		}
	}
	for _, hidden := range r.box.Hidden {
		if !Within(path, hidden) {
			continue
		}
		staged := stage + strings.TrimPrefix(hidden, path)
		if info.IsDir() && slices.Contains(r.box.Write, path) {
			listAsSocket(staged)
		}
		if err := r.mask(staged); err != nil {
			return fmt.Errorf("hide %s: %w", hidden, err)
		}
	}
	return r.attach(stage, path, unix.MS_MOVE)
}

// substitute writes a file of an overlay, so that the program can replace it. It covers a file that cannot be written.
// The file keeps its time, by which git tells whether it can trust its index.
func (r *newRoot) substitute(path string, content []byte) error {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // It has been removed, or the program cannot reach it either.
	}
	if os.WriteFile(path, content, 0) == nil {
		return os.Chtimes(path, time.Time{}, info.ModTime())
	}
	r.staged++
	cover := r.box.layer("stage", r.staged)
	if err := os.WriteFile(cover, content, 0o400); err != nil {
		return err
	}
	if err := os.Chtimes(cover, time.Time{}, info.ModTime()); err != nil {
		return err
	}
	return bind(cover, path, readOnly)
}

var escapeOption = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `:`, `\:`)

func (r *newRoot) mountOverlay(i int, target string, mode fs.FileMode) error {
	upper := r.box.layer("upper", i)
	work := r.box.layer("work", i)
	for _, dir := range []string{upper, work} {
		if err := os.Mkdir(dir, mode.Perm()|0o700); err != nil {
			return err
		}
	}
	// Without these attributes the mount would succeed, and a directory could not be replaced.
	if err := unix.Setxattr(work, "user.leather", nil, 0); err != nil {
		return fmt.Errorf("the file system of %s has no extended attributes: %w", r.box.Scratch, err)
	}
	// Commit copies the changes out, so they need no sync. Without volatile, each unmount would sync the whole disk.
	// In a user namespace the kernel refuses redirect_dir and ignores index. So a directory of the lower layer cannot be
	// renamed, and a file of it gets a new inode number when it is linked.
	options := fmt.Sprintf("userxattr,volatile,lowerdir=%s,upperdir=%s,workdir=%s",
		escapeOption.Replace(r.box.Write[i]), escapeOption.Replace(upper), escapeOption.Replace(work))
	if err := mount("overlay", target, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("%w; an overlay needs Linux 5.13, and a directory with nothing mounted below it", err)
	}
	return nil
}

// listAsSocket puts a socket in the place of a file in an overlay. A directory's listing does not show what is mounted on
// a file, so git add would take a masked one for a regular file, and fail. If this fails, the file is masked all the same.
func listAsSocket(path string) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	socket := filepath.Join(filepath.Dir(path), ".leather-"+rand.Text())
	if err := unix.Mknod(socket, unix.S_IFSOCK, 0); err != nil {
		return
	}
	if err := os.Rename(socket, path); err != nil {
		_ = os.Remove(socket) // Commit passes over one that is left.
	}
}

// mask covers a directory with an empty one that cannot be listed, and a file with a device that cannot be opened.
func (r *newRoot) mask(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission), errors.Is(err, unix.ENOTDIR):
		return nil // The program has fewer rights than this process, and will not find it either.
	case err != nil:
		return err
	case info.IsDir():
		return r.mountEmpty(path, "0111")
	}
	return bind(os.DevNull, path, readOnly|unix.MOUNT_ATTR_NODEV)
}

func (r *newRoot) addDevices() error {
	if err := r.root.MkdirAll("dev/shm", 0o755); err != nil {
		return err
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom"} {
		target := filepath.Join(r.root.Name(), "dev", name)
		if err := os.WriteFile(target, nil, 0o600); err != nil {
			return err
		}
		if err := bind("/dev/"+name, target, readOnly); err != nil {
			return err
		}
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		if err := r.root.Symlink("/proc/self/fd"+target, "dev/"+name); err != nil {
			return err
		}
	}
	return mount("tmpfs", filepath.Join(r.root.Name(), "dev/shm"), "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "")
}

// addProc shows only the sandbox's processes. It is read-only because root could set the kernel's parameters through it.
func (r *newRoot) addProc() error {
	dir := filepath.Join(r.root.Name(), "proc")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := mount("proc", dir, "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	// In a user namespace of its own, the program would have capabilities again.
	if err := os.WriteFile(dir+"/sys/user/max_user_namespaces", []byte("0"), 0); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, dir, 0, &unix.MountAttr{Attr_set: readOnly})
}

func (r *newRoot) addLinks() error {
	trees := slices.Concat(r.box.Read, r.box.Write)
	for path, target := range r.box.Links {
		if slices.ContainsFunc(trees, func(tree string) bool { return Within(tree, path) }) {
			continue // It came with its tree.
		}
		if err := r.root.MkdirAll("."+filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := r.root.Symlink(target, "."+path); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func (r *newRoot) seal() error {
	for _, dir := range r.sealed {
		if err := unix.MountSetattr(int(dir.Fd()), "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: readOnly}); err != nil {
			return fmt.Errorf("make %s read-only: %w", dir.Name(), err)
		}
		if err := dir.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (r *newRoot) mountEmpty(path, mode string) error {
	if err := mount("tmpfs", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode="+mode); err != nil {
		return err
	}
	dir, err := os.Open(path)
	r.sealed = append(r.sealed, dir)
	return err
}

// attach mounts source at a path of the new root, through no link that leads out of it.
func (r *newRoot) attach(source, path string, flags uintptr) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	name := "." + path
	dir := "." + path
	create := 0
	if !info.IsDir() {
		dir = filepath.Dir(name)
		create = os.O_CREATE
	}
	if err := r.root.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	target, err := r.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK|create, 0o600)
	if err != nil {
		return err
	}
	defer target.Close()
	return mount(source, "/proc/self/fd/"+strconv.Itoa(int(target.Fd())), "", flags, "")
}

func bind(source, target string, attributes uint64) error {
	if err := mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	err := unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
	return os.NewSyscallError("mount_setattr", err)
}

func mount(source, target, fileSystem string, flags uintptr, options string) error {
	return os.NewSyscallError(strings.TrimSpace("mount "+source), unix.Mount(source, target, fileSystem, flags, options))
}
