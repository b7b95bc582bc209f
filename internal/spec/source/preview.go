package source

import (
	"context"
	"strings"

	"leather/api"
	"leather/internal/spec/git"
	"leather/internal/spec/load"
)

// Preview fetches a git Source into repo, and returns what a server would make of its newest commit. It stores nothing.
// The files stay in the work directory of repo, and are named URL//PATH. An error says why there is no commit to read.
func Preview(ctx context.Context, repo git.Repo, s *api.Source) (*load.Result, error) {
	id, err := fetchRef(ctx, repo, s, s.Spec.Git.Ref)
	if err != nil {
		return nil, err
	}
	c, err := readCommit(ctx, repo, id, s.Spec.Git.Path, s)
	if err != nil {
		return nil, err
	}
	if len(c.errors) > 0 {
		return c.refusal(s), nil
	}
	if err := repo.Checkout(ctx, id); err != nil {
		return nil, err
	}
	result := new(load.Loader).Source(s, repo.Work())
	inRepository := strings.NewReplacer(repo.Work()+"/", s.Spec.Git.URL+"//")
	for _, r := range result.All() {
		renameFiles(r, inRepository.Replace)
	}
	return result, nil
}

// refusal returns the errors of a commit as those of the Source that leads to it.
func (c *commit) refusal(s *api.Source) *load.Result {
	r := &load.Result{}
	for _, text := range c.errors {
		message := s.Ref().String() + " would refuse commit " + api.ShortCommit(c.id) + ": " + text
		r.Problems = append(r.Problems, load.Problem{File: s.Origin.File, Line: s.Origin.Line, Message: message})
	}
	return r
}

// renameFiles changes what r calls its files, but not the directories that its resources work in.
func renameFiles(r *load.Result, rename func(string) string) {
	renameAll := func(texts []string) {
		for i := range texts {
			texts[i] = rename(texts[i])
		}
	}
	renameAll(r.Files)
	renameAll(r.Notes)
	for i, p := range r.Problems {
		r.Problems[i].File, r.Problems[i].Message = rename(p.File), rename(p.Message)
	}
	for _, obj := range r.Objects {
		origin := &obj.Head().Origin
		origin.File, origin.Via = rename(origin.File), rename(origin.Via)
		renameAll(origin.Patches)
	}
}
