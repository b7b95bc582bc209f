package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/diff"
	"leather/internal/spec/git"
	"leather/internal/spec/load"
	"leather/internal/spec/plan"
	gitsource "leather/internal/spec/source"
)

// maxFetches bounds the repositories that one command fetches, as each may name several more.
const maxFetches = 100

const gitLoginFlag = "git-login"

// addGitLoginFlag is for the commands that call [fileReader.readWhole].
func addGitLoginFlag(cmd *cobra.Command) {
	cmd.Flags().Bool(gitLoginFlag, false, "Fetch git Sources with your ssh keys and credential helpers. Only for files that you trust.")
}

// checkout is a git Source's newest commit, in a directory that lasts as long as the command.
type checkout struct {
	of  *api.Source
	top string
}

var errWorkingCopy = errors.New("the files at hand are a working copy of its repository")

// readWhole is [fileReader.read], and also fetches the git Sources that the files lead to.
// One that cannot be fetched gets a note, since the server may reach what this machine cannot.
func (r fileReader) readWhole(ctx context.Context, paths []string) []source {
	sources := r.readLocal(paths)
	tried := map[string]bool{}
	// The list grows, as a repository may declare more Sources.
	for i := 0; i < len(sources); i++ {
		for _, s := range gitSources(sources[i]) {
			if tried[s.Name] {
				continue
			}
			tried[s.Name] = true
			var fetched []source
			err := fmt.Errorf("the files lead to more than %d repositories", maxFetches)
			if len(tried) <= maxFetches {
				fetched, err = r.fetch(ctx, s, sources)
			}
			if err != nil {
				sources[i].noteUnfollowed(s, err.Error())
			}
			sources = append(sources, fetched...)
		}
	}
	return markDuplicates(sources)
}

// gitSources returns those that are among the resources of s.
func gitSources(s source) (found []*api.Source) {
	for _, obj := range s.Objects {
		if declared, ok := obj.(*api.Source); ok && declared.Spec.Git != nil {
			found = append(found, declared)
		}
	}
	return found
}

// fetch returns what a git Source declares, and then the Sources with a path that it leads to.
func (r fileReader) fetch(ctx context.Context, s *api.Source, read []source) ([]source, error) {
	ctx, stop := interruptible(ctx)
	defer stop()
	for _, named := range read {
		if named.of == nil && !named.single && len(diff.WorkingCopies(ctx, named.owner, api.NewSet(s))) > 0 {
			return nil, errWorkingCopy
		}
	}
	dir, err := os.MkdirTemp("", "leather-sources-")
	if err != nil {
		return nil, err
	}
	r.closers.add(closerFunc(func() error { return os.RemoveAll(dir) }))
	repo := git.Open(dir, s.Name)
	if !r.gitLogin {
		repo = repo.Anonymous()
	}
	result, err := gitsource.Preview(ctx, repo, s)
	switch {
	case err != nil && !r.gitLogin && !s.Spec.Git.IsLocal():
		return nil, fmt.Errorf("%w; if you trust these files, --%s fetches with your credentials", err, gitLoginFlag)
	case err != nil:
		return nil, err
	case sharesFiles(result, s, read):
		return nil, errWorkingCopy
	}
	// A repository may hold the Source that leads to it, which is declared once already.
	result.Objects = slices.DeleteFunc(result.Objects, func(obj api.Object) bool { return obj.Ref() == s.Ref() })
	fetched := withFollowed([]source{{Result: result, owner: plan.OwnerOf(s), of: s}})
	for i := range fetched {
		fetched[i].checkout = &checkout{of: s, top: repo.Work()}
	}
	return fetched, nil
}

// sharesFiles recognises a fork or a mirror, by a resource that a local file of the same name declares too.
func sharesFiles(fetched *load.Result, s *api.Source, read []source) bool {
	local := api.NewSet(objectsOf(slices.DeleteFunc(slices.Clone(read), func(s source) bool { return s.checkout != nil }))...)
	return slices.ContainsFunc(fetched.Objects, func(obj api.Object) bool {
		own, file := local[obj.Ref()], strings.TrimPrefix(obj.Head().Origin.File, s.Spec.Git.URL+"/")
		return own != nil && strings.HasSuffix(own.Head().Origin.File, file)
	})
}
