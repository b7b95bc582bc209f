package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"leather/api"
)

const deletedWorkerMarks = "deleted-worker/"

// PastWorker is what tells whether a new Worker carries on from another.
type PastWorker struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Queue   string `json:"queue"`
	// Deleted is zero if the worker still exists.
	Deleted time.Time `json:"deleted"`
}

func pastWorker(w *api.Worker) *PastWorker {
	return &PastWorker{Name: w.Name, Address: api.WorkerAddress(w), Queue: w.Spec.Output.Queue}
}

// noteDeletedWorker keeps a Worker's address, which is otherwise lost with its spec.
func (tx *txn) noteDeletedWorker(ref api.Ref) error {
	obj, err := tx.Resource(ref)
	if err != nil {
		return err
	}
	past := pastWorker(obj.(*api.Worker))
	past.Deleted = tx.now
	return tx.setMark(deletedWorkerMarks+ref.Name, past)
}

// Predecessors returns the workers that w may carry on from, the likeliest first. They have its address, and
// either its queue or one that nothing feeds from there any more. An earlier worker of w's own name may be among them.
func (r Reader) Predecessors(w *api.Worker) ([]*PastWorker, error) {
	found, err := list(r, func(p *PastWorker) []any { return []any{asJSON{p}} },
		`SELECT value FROM marks WHERE key LIKE '`+deletedWorkerMarks+`%' ORDER BY key`)
	if err != nil {
		return nil, err
	}
	existing, err := r.Resources(api.KindWorker)
	if err != nil {
		return nil, err
	}
	own, fed := pastWorker(w), map[string]bool{}
	for _, obj := range existing {
		other := pastWorker(obj.(*api.Worker))
		if other.Name == w.Name {
			continue
		}
		found = slices.DeleteFunc(found, func(p *PastWorker) bool { return p.Name == other.Name })
		if other.Address == own.Address {
			found = append(found, other)
			fed[other.Queue] = true
		}
	}
	found = slices.DeleteFunc(found, func(p *PastWorker) bool {
		return p.Address != own.Address || p.Queue != own.Queue && fed[p.Queue]
	})
	rank := func(p *PastWorker) int {
		switch {
		case p.Deleted.IsZero():
			return 0
		case p.Queue == own.Queue:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(found, func(a, b *PastWorker) int { return cmp.Or(rank(a)-rank(b), b.Deleted.Compare(a.Deleted)) })
	return found, nil
}

// StartWorker stores what a worker begins with. If choose names a predecessor, the worker gets the keys that it has seen.
// Neither that one nor an earlier worker of the same name can be a predecessor again.
func (s *Store) StartWorker(
	ctx context.Context, name string, choose func(Reader) (predecessor string, e Effects, err error),
) error {
	scope := func(worker string) string { return api.Ref{Kind: api.KindWorker, Name: worker}.String() }
	return s.update(ctx, func(tx *txn) error {
		predecessor, effects, err := choose(tx.Reader)
		if err != nil {
			return err
		}
		if predecessor != "" {
			if err := tx.copySeen(scope(predecessor), scope(name)); err != nil {
				return err
			}
		}
		err = tx.exec(`DELETE FROM marks WHERE key IN (?, ?)`, deletedWorkerMarks+name, deletedWorkerMarks+predecessor)
		if err != nil {
			return err
		}
		return tx.addEffects(effects)
	})
}
