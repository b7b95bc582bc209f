package builtin

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestListFiles(t *testing.T) {
	r := newRig(t)
	r.same("[no files]", r.call("list_files", nil))
	for _, name := range []string{"a/b/c/deep", "a/b/three", ".git/config", ".profile", "z"} {
		r.save(name, "")
	}
	r.same(".profile\na/\na/b/\na/b/c/\na/b/three\nz", r.call("list_files", nil))
	r.same("a/b/c/\na/b/c/deep\na/b/three", r.call("list_files", args{"path": "a/b/"}))
	r.refuses("z: not a directory", "list_files", args{"path": "z"})

	for i := range maxEntries {
		r.save(fmt.Sprint("a/", i), "")
	}
	got := r.call("list_files", nil)
	r.holds("\nz\n[cut at 300 entries", got)
	r.same(maxEntries, strings.Count(got, "\n"))
}

func TestReadFile(t *testing.T) {
	r := newRig(t)
	r.save("f", "one\ntwo\nthree")
	r.same("1\tone\n2\ttwo\n3\tthree\n", r.call("read_file", args{"path": r.path("f")}))
	r.same("2\ttwo\n", r.call("read_file", args{"path": "f", "start_line": "2", "end_line": 2}))
	r.same("3\tthree\n", r.call("read_file", args{"path": "f", "start_line": 3, "end_line": 99}))
	r.refuses("past the last line, 3", "read_file", args{"path": "f", "start_line": 4})
	r.refuses("before start_line", "read_file", args{"path": "f", "start_line": 3, "end_line": 2})
	r.refuses("start_line must be a whole number", "read_file", args{"path": "f", "start_line": -1})
	r.refuses(`"path" is required`, "read_file", nil)
	r.refuses(`"path" must be of type string`, "read_file", args{"path": 1})
	r.refuses("gone: no such file", "read_file", args{"path": "gone"})
	r.refuses("is a directory", "read_file", args{"path": "."})

	r.save("binary", "a\x00b")
	r.refuses("not a text file", "read_file", args{"path": "binary"})
	must(t, syscall.Mkfifo(r.path("pipe"), 0o600))
	r.refuses("not a regular file", "read_file", args{"path": "pipe"})

	r.save("large", strings.Repeat(strings.Repeat("x", 1023)+"\n", 512)+"last\n")
	r.refuses("512 KiB at line 513", "read_file", args{"path": "large"})
	r.holds("\n512\tx", r.call("read_file", args{"path": "large", "end_line": 512}))
	r.same("513\tlast\n", r.call("read_file", args{"path": "large", "start_line": 513}))
}

func TestFilesKeepTheFormInWhichTheyWereSaved(t *testing.T) {
	utf16 := func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" }
	for name, form := range map[string]func(string) string{
		"plain":  func(s string) string { return s },
		"BOM":    func(s string) string { return "\uFEFF" + s },
		"CRLF":   toCRLF.Replace,
		"UTF-16": func(s string) string { return utf16(toCRLF.Replace(s)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.save("f", form("one\ntwo\n"))
			r.same("1\tone\n2\ttwo\n", r.call("read_file", args{"path": "f"}))
			r.same("edited f", r.call("edit_file", args{"path": "f", "old_str": "one\ntwo", "new_str": "1\n2"}))
			r.call("append_file", args{"path": "f", "content": "3"})
			r.same(form("1\n2\n3"), r.content("f"))
		})
	}
}

func TestWriting(t *testing.T) {
	r := newRig(t)
	r.call("write_file", args{"path": "a/b/f", "content": "something long"})
	r.same("wrote 3 bytes to a/b/f", r.call("write_file", args{"path": "a/b/f", "content": "aaa"}))
	r.call("append_file", args{"path": "a/b/f", "content": " b"})
	r.call("append_file", args{"path": "c/new", "content": "c"})
	r.refuses(`"content" is required`, "write_file", args{"path": "a/b/f", "content": nil})
	r.refuses(`"new_str" is required`, "edit_file", args{"path": "a/b/f", "old_str": "b"})
	for old, why := range map[string]string{"a": "occurs 3 times", "aa": "occurs 2 times", "x": "not in the file", "": "is empty"} {
		r.refuses(why, "edit_file", args{"path": "a/b/f", "old_str": old, "new_str": "y"})
	}
	r.same([]string{"aaa b", "c"}, []string{r.content("a/b/f"), r.content("c/new")})
}

func TestPathsStayInTheWorkDirectory(t *testing.T) {
	r := newRig(t)
	kept := filepath.Join(r.outside, "kept")
	r.save(kept, "private")
	up, err := filepath.Rel(r.space.Dir, r.outside)
	must(t, err)
	must(t, os.Symlink(up, r.path("relative")))
	must(t, os.Symlink(r.outside, r.path("absolute")))
	for _, dir := range []string{r.outside, up, "relative", "absolute"} {
		for _, tool := range []string{"read_file", "write_file", "append_file", "edit_file"} {
			r.refuses("outside the work directory", tool,
				args{"path": dir + "/kept", "content": "x", "old_str": "private", "new_str": "x"})
		}
		r.refuses("outside the work directory", "write_file", args{"path": dir + "/new/f", "content": "x"})
		r.refuses("outside the work directory", "list_files", args{"path": dir})
		r.refuses("outside the work directory", "shell", args{"command": "pwd", "cwd": dir})
	}
	r.same("absolute\nrelative", r.call("list_files", nil))

	r.save("inner/f", "mine")
	must(t, os.Symlink("inner", r.path("link")))
	r.same("1\tmine\n", r.call("read_file", args{"path": "link/f"}))

	r.space.Yolo = true
	r.same(r.outside+"/kept", r.call("list_files", args{"path": r.outside}))
	r.call("append_file", args{"path": up + "/kept", "content": "!"})
	r.same("1\tprivate!\n", r.call("read_file", args{"path": kept}))

	r.space.Dir = ""
	r.refuses("no work directory", "list_files", nil)
}

func TestEditFileHasALimit(t *testing.T) {
	r := newRig(t)
	r.save("large", strings.Repeat("x", maxEditBytes)+"y")
	r.refuses("limit of 16 MiB", "edit_file", args{"path": "large", "old_str": "y", "new_str": "z"})
}
