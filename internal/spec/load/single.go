package load

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/spec/load/pack"
	"leather/internal/spec/load/short"
)

// Reader reads manifests from a stream. name stands for the file in problems and origins.
func Reader(name string, r io.Reader, baseDir string) *Result {
	how := reading{baseDir: absolute(baseDir), named: true}
	data, err := readAll(r)
	if err != nil {
		return newResult().assemble([]*file{unreadable(name, how, err, nil)}, nil)
	}
	return newResult().assemble([]*file{parse(name, data, how, nil)}, nil)
}

func readOnce(path string, how reading) *file {
	data, err := readFile(path)
	if err != nil {
		return unreadable(path, how, err, nil)
	}
	return parse(path, data, how, nil)
}

// AgentFile reads one agent, followed by the jobs of a lifecycle file in their
// order there. With no lifecycle given, it is STEM.lifecycle.yaml beside the
// agent, if that exists. The agent's file may be a manifest too.
// In a pack, both get the given values, and relative paths start at the pack.
func AgentFile(path, lifecycle string, baseDir string, given ...pack.Value) *Result {
	baseDir = absolute(baseDir)
	path = secret.Path(baseDir, path)
	found := findPack(path)
	values, problems := found.resolve(path, given)
	if len(problems) > 0 {
		return newResult().refuse(path, problems...)
	}
	how := reading{form: short.Agent, baseDir: cmp.Or(found.dir, baseDir), named: true, values: values}
	if _, manifest := (link{path: path}).wanted(); manifest {
		how.form = 0
	}
	agent := readOnce(path, how)
	files := []*file{agent}
	for _, ext := range []string{".yaml", ".yml"} {
		beside := filepath.Join(filepath.Dir(path), stem(path)+".lifecycle"+ext)
		if _, err := os.Stat(beside); lifecycle == "" && err == nil {
			lifecycle = beside
		}
	}
	if lifecycle != "" {
		how.form = short.Lifecycle
		files = append(files, readOnce(secret.Path(baseDir, lifecycle), how))
	}
	r := newResult().assemble(files, nil)
	isAgent := func(obj api.Object) bool { return obj.Ref().Kind == api.KindAgent }
	if agent.fault == "" && !slices.ContainsFunc(r.Objects, isAgent) {
		p := Problem{File: path, Message: "the file declares no agent"}
		r.Problems = sorted(append(r.Problems, p))
		r.Broken[path] = p.String()
	}
	return r
}

// Notifiers reads notify.backends of a config.yaml, which need not exist.
func Notifiers(file string, baseDir string) *Result {
	return new(Loader).scan("", func(s *scan) {
		s.optionalFile(file, reading{form: short.Config, baseDir: absolute(baseDir)})
	})
}

// Tannery returns the directories that a tannery file names, as absolute
// paths. They are empty if unset, or if the file does not exist.
func Tannery(path string) (dirs struct{ HideDir, ArtifactDir, CuringDir string }, err error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return dirs, nil
	}
	path = absolute(path)
	f := readOnce(path, reading{form: short.Tannery, named: true})
	if f.fault != "" {
		return dirs, errors.New(f.fault)
	}
	resolve := func(dir string) string {
		if dir == "" {
			return ""
		}
		return secret.Path(filepath.Dir(path), dir)
	}
	dirs.HideDir = resolve(f.good.HideDir)
	dirs.ArtifactDir = resolve(f.good.ArtifactDir)
	dirs.CuringDir = resolve(f.good.CuringDir)
	return dirs, nil
}
