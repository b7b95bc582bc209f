package source

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"leather/api"
	"leather/internal/spec/git"
	"leather/internal/spec/load"
)

// commit is what one directory of one commit declares. With errors, it declares nothing.
type commit struct {
	id, path         string
	objects          []api.Object
	errors, warnings []string
}

// readCommit loads a commit from the cache. An error is a fault of this machine, not of the commit.
func readCommit(ctx context.Context, repo git.Repo, id, path string, s *api.Source) (*commit, error) {
	c := &commit{id: id, path: path}
	err := repo.Inspect(ctx, id, func(dir string, escaping []string) {
		c.refuseLinks(escaping)
		if len(c.errors) == 0 {
			c.load(dir, repo.Work(), s)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("check out commit %s: %w", api.ShortCommit(id), err)
	}
	if len(c.errors) > 0 {
		c.objects = nil
	}
	return c, nil
}

// refuseLinks notes the escaping symlinks that lie in the directory or on the way to it. The others are merely absent.
func (c *commit) refuseLinks(escaping []string) {
	dir := filepath.Clean(c.path)
	for _, link := range escaping {
		if dir == "." || strings.HasPrefix(link, dir+"/") || strings.HasPrefix(dir+"/", link+"/") {
			c.errors = append(c.errors, link+": "+git.ErrEscapes.Error())
		}
	}
}

// load reads the files in dir as though they were in work. They are named as in the repository.
func (c *commit) load(dir, work string, s *api.Source) {
	if _, err := os.Stat(filepath.Join(dir, c.path)); err != nil {
		c.errors = []string{fmt.Sprintf("the repository has no %s; correct git.path", c.path)}
		return
	}
	// The path is that of the commit, which may have been applied before the Source changed.
	source, repository := *s, *s.Spec.Git
	repository.Path = c.path
	source.Spec.Git = &repository
	result := new(load.Loader).Source(&source, dir)
	relative := strings.NewReplacer(dir+"/", "", dir, ".").Replace
	var state State
	state.addProblems(result)
	for _, text := range state.Errors {
		c.errors = append(c.errors, relative(text))
	}
	for _, text := range state.Warnings {
		c.warnings = append(c.warnings, relative(text))
	}
	for _, declared := range result.Objects {
		obj := declared.Copy()
		origin := &obj.Head().Origin
		if !strings.HasPrefix(origin.File, dir+"/") {
			c.errors = append(c.errors, fmt.Sprintf("%s comes from a file outside the repository; correct curing_dir", obj.Ref()))
		}
		origin.File = relative(origin.File)
		origin.Via = relative(origin.Via)
		origin.Patches, origin.Warnings = nil, nil
		for _, text := range declared.Head().Origin.Patches {
			origin.Patches = append(origin.Patches, relative(text))
		}
		for _, text := range declared.Head().Origin.Warnings {
			origin.Warnings = append(origin.Warnings, relative(text))
		}
		moved, err := relocate(obj, dir, work)
		if err != nil {
			c.errors = append(c.errors, fmt.Sprintf("%s: %v", origin.File, err))
		}
		c.objects = append(c.objects, moved)
	}
}

// relocate replaces a directory wherever loading has put it: in the origin, and in each reference to a literal secret.
// Its name is random, so no text of the user's holds it.
func relocate(obj api.Object, from, to string) (api.Object, error) {
	data, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	escaped := func(path string) []byte {
		quoted, _ := json.Marshal(path) // a string always encodes
		return quoted[1 : len(quoted)-1]
	}
	moved := api.FindKind(obj.Head().Kind).New("").(api.Object)
	return moved, json.Unmarshal(bytes.ReplaceAll(data, escaped(from), escaped(to)), moved)
}
