package store

import (
	"cmp"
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
func (tx *Tx) noteDeletedWorker(ref api.Ref) error {
	obj, err := tx.Resource(ref)
	if err != nil {
		return err
	}
	past := pastWorker(obj.(*api.Worker))
	past.Deleted = tx.now
	return tx.SetMark(deletedWorkerMarks+ref.Name, past)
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

// ForgetDeletedWorker keeps a deleted worker from being the predecessor of any more.
func (tx *Tx) ForgetDeletedWorker(name string) error {
	return tx.exec(`DELETE FROM marks WHERE key = ?`, deletedWorkerMarks+name)
}
