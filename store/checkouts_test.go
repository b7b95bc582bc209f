package store

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"leather/api"
)

func TestPathsIntoACheckoutFollowTheStoreToAnotherPlace(t *testing.T) {
	from, to := filepath.Join(t.TempDir(), "a <b>"), filepath.Join(t.TempDir(), "c")
	const elsewhere = "/home/someone/git/site/work"
	s := openIn(t, from)
	agent := &api.Agent{Header: api.NewHeader(api.KindAgent, "a")}
	agent.Origin = api.Origin{Owner: api.OwnerGit + "site", BaseDir: filepath.Join(from, "git/site/work")}
	agent.Spec.SystemPrompt = elsewhere
	s.write(func(tx *txn) error { return tx.putResource(agent) })
	definition := func(dir string) string { return fmt.Sprintf(`{"baseDir":"%s/git/site/work/sub"}`, dir) }
	escaped := filepath.Join(filepath.Dir(from), `a \u003cb\u003e`)
	run := s.start(api.Run{}, definition(escaped))
	s.must(s.Close())
	s.must(os.Rename(from, to))
	s.must(os.MkdirAll(filepath.Join(to, "git/site"), 0o700))

	r := openIn(t, to).Read(t.Context())
	moved, err := r.Resource(agent.Ref())
	s.must(err)
	stored, err := r.Definition(run.Name)
	s.must(err)
	s.equal(filepath.Join(to, "git/site/work"), moved.Head().Origin.BaseDir)
	s.equal(elsewhere, moved.(*api.Agent).Spec.SystemPrompt)
	s.equal(definition(to), string(stored))
}
