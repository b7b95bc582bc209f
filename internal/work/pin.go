package work

import (
	"context"

	"leather/internal/agent"
	"leather/internal/spec/git"
)

// pinned returns the definition with its directories in a checkout of its own commit, which later commits leave alone.
// What is stored keeps the Source's work directory, and that serves when the commit is no longer to be had.
func (a *attempt) pinned(ctx context.Context, def *agent.Definition) *agent.Definition {
	if def.Commit == "" {
		return def
	}
	move, err := git.Pin(ctx, a.Store.Dir(), def.BaseDir, def.Commit)
	if err != nil {
		a.Log.Warn("cannot check out the run's commit; it uses the files of the applied one", "run", a.run.Name, "commit", def.Commit, "error", err)
		return def
	}
	moved := *def
	moved.BaseDir, moved.Workspace.Dir, moved.Library = move(def.BaseDir), move(def.Workspace.Dir), def.Library.Moved(move)
	return &moved
}
