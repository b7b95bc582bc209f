package diff

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/proc"
	"leather/internal/base/secret"
	"leather/internal/spec/git"
	"leather/internal/spec/load"
	"leather/internal/spec/plan"
)

// WorkingCopy is the directory of a git Source, in a clone on this machine.
type WorkingCopy struct {
	Source *api.Source
	Dir    string
	// serverTop is where the server has its checkout, or "" before its first sync.
	serverTop string
	// top is the top of the clone.
	top string
}

// WorkingCopies returns the stored git Sources that read from dir, from above it or from below it.
// The clone is theirs if it has their URL as a remote or, failing that, declares what they own.
func WorkingCopies(ctx context.Context, dir string, stored api.Set) (copies []WorkingCopy) {
	sources := slices.DeleteFunc(stored.List(api.KindSource), func(obj api.Object) bool { return obj.(*api.Source).Spec.Git == nil })
	if len(sources) == 0 {
		return nil
	}
	top, ok := gitIn(ctx, dir, "rev-parse", "--show-toplevel")
	if !ok {
		return nil
	}
	prefix, _ := gitIn(ctx, dir, "rev-parse", "--show-prefix")
	urls, _ := gitIn(ctx, dir, "config", "--get-regexp", `^remote\..*\.url$`)
	remotes := []string{repository(top)}
	for line := range strings.Lines(urls) {
		_, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		remotes = append(remotes, repository(url))
	}
	for _, obj := range sources {
		s := obj.(*api.Source)
		c, here := WorkingCopy{Source: s, Dir: filepath.Join(top, s.Spec.Git.Path), top: top}, filepath.Join(top, prefix)
		if !within(c.Dir, here) && !within(here, c.Dir) {
			continue
		}
		owned, url := c.findOwned(stored), s.Spec.Git.URL
		if s.Spec.Git.IsLocal() {
			url = secret.Path(s.Origin.BaseDir, url)
		}
		if slices.Contains(remotes, repository(url)) || c.declaresAny(owned) {
			copies = append(copies, c)
		}
	}
	return copies
}

// Fetched returns the copy of a Source whose repository has been checked out at top.
func Fetched(s *api.Source, top string, stored api.Set) WorkingCopy {
	c := WorkingCopy{Source: s, Dir: filepath.Join(top, s.Spec.Git.Path), top: top}
	c.findOwned(stored)
	return c
}

// OnServer returns where the server has a path of the copy. Any other text stays as it is.
func (c *WorkingCopy) OnServer(path string) string {
	if c.serverTop == "" || !within(c.top, path) {
		return path
	}
	return c.serverTop + strings.TrimPrefix(path, c.top)
}

func gitIn(ctx context.Context, dir string, args ...string) (string, bool) {
	var out strings.Builder
	err := proc.Run(ctx, proc.Command{Path: "git", Args: append([]string{"-C", dir}, args...), Stdout: &out})
	return strings.TrimSuffix(out.String(), "\n"), err == nil
}

// CheckLinks finds a symlink for which the Source would refuse a commit of these files.
func (c *WorkingCopy) CheckLinks(ctx context.Context) error {
	root, err := os.OpenRoot(c.top)
	if err != nil {
		return err
	}
	defer root.Close()
	names, _ := gitIn(ctx, c.top, "--literal-pathspecs", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", c.Dir)
	for name := range strings.SplitSeq(names, "\x00") {
		if git.Escapes(root, name) {
			return fmt.Errorf("%s would refuse the commit: %s: %w", c.Source.Ref(), name, git.ErrEscapes)
		}
	}
	return nil
}

func within(dir, path string) bool { return strings.HasPrefix(path+"/", dir+"/") }

var transport = regexp.MustCompile(`^(\w+://)?([^/@]*@)?`)

// repository spells the https and the ssh URL of one repository alike.
func repository(url string) string {
	url = strings.Replace(transport.ReplaceAllString(url, ""), ":", "/", 1)
	return strings.ToLower(strings.TrimSuffix(strings.TrimRight(url, "/"), ".git"))
}

// checkoutTop finds the top of a server's checkout. A pack that a Source names may lie anywhere below it.
var checkoutTop = regexp.MustCompile(`^(.*?/git/[^/]+/work)(/|$)`)

// findOwned returns what the Source has applied, and notes from where.
func (c *WorkingCopy) findOwned(stored api.Set) api.Set {
	owned := api.Set{}
	for ref, obj := range stored {
		if origin := obj.Head().Origin; origin.Owner == plan.OwnerOf(c.Source) {
			owned[ref] = obj
			if m := checkoutTop.FindStringSubmatch(origin.BaseDir); m != nil {
				c.serverTop = m[1]
			}
		}
	}
	return owned
}

// Read returns what the Source would make of these files, with values laid over its own.
func (c *WorkingCopy) Read(values map[string]string) *load.Result {
	s := *c.Source
	s.Spec.Values = map[string]string{}
	maps.Copy(s.Spec.Values, c.Source.Spec.Values)
	maps.Copy(s.Spec.Values, values)
	return new(load.Loader).Source(&s, c.top)
}

// declaresAny recognises a fork or a mirror, by a resource that stands in the same file.
func (c *WorkingCopy) declaresAny(owned api.Set) bool {
	return len(owned) > 0 && slices.ContainsFunc(c.Read(nil).Objects, func(obj api.Object) bool {
		theirs := owned[obj.Ref()]
		return theirs != nil && strings.HasSuffix(obj.Head().Origin.File, "/"+theirs.Head().Origin.File)
	})
}

// Encode returns a resource as the server would load it, so that the clone's own place is no difference.
func (c *WorkingCopy) Encode(obj api.Object) (json.RawMessage, error) {
	data, err := json.Marshal(obj)
	if c.serverTop == "" {
		return data, err
	}
	for _, key := range []string{"at", "directory", "baseDir"} {
		start := func(dir string) []byte {
			return append([]byte(`"`+key+`":`), bytes.TrimSuffix(encode(dir), []byte(`"`))...)
		}
		for _, next := range []byte(`/"`) {
			data = bytes.ReplaceAll(data, append(start(c.top), next), append(start(c.serverTop), next))
		}
	}
	return data, err
}
