package diff

import "leather/api"

// worker says what becomes of the items that a worker has seen.
func (r *Report) worker(ref api.Ref) {
	was := api.Lookup[*api.Worker](r.before, ref.Kind, ref.Name)
	now := api.Lookup[*api.Worker](r.after, ref.Kind, ref.Name)
	switch {
	case now == nil:
		r.say(ref, "stops; what it has seen is kept for the next worker at its address")
	case was == nil:
		r.newWorker(now)
	case api.WorkerAddress(was) != api.WorkerAddress(now):
		r.say(ref, "keeps what it has seen, though its request changes; leather reset starts afresh")
	}
}

func (r *Report) newWorker(w *api.Worker) {
	address, fed := api.WorkerAddress(w), map[string]bool{}
	for _, other := range workersAt(r.after, address) {
		fed[other.Spec.Output.Queue] = true
	}
	// A leftover is no longer in the files, but stays until it is pruned.
	var predecessor, leftover *api.Worker
	for _, other := range workersAt(r.before, address) {
		isOrphan := r.after.Get(other.Ref()) == nil && !fed[other.Spec.Output.Queue]
		if other.Spec.Output.Queue == w.Spec.Output.Queue || isOrphan && predecessor == nil {
			predecessor = other
		}
		if !r.planned[other.Ref()] && other.Origin.Owner == w.Origin.Owner {
			leftover = other
		}
	}
	switch {
	case predecessor != nil && len(api.WorkerLiterals(w)) > 0:
		r.say(w.Ref(), "carries on from %s if its address and credentials are the same, and else starts anew",
			predecessor.Ref().String())
	case predecessor != nil:
		r.say(w.Ref(), "carries on from %s, and repeats nothing that it has seen", predecessor.Ref().String())
	case leftover != nil:
		r.warn(w.Ref(), "carries on from %s if that is removed with this change, by --prune or a server on these files, "+
			"and else starts anew", leftover.Ref().String())
	case w.Spec.Baseline:
		r.say(w.Ref(), "starts, and passes over what is there at first, unless it carries on from a worker deleted earlier")
	default:
		r.warn(w.Ref(), "starts, and queues all that is there, unless it carries on from a worker deleted earlier")
	}
}

func workersAt(cat api.Catalog, address string) (workers []*api.Worker) {
	for _, obj := range cat.List(api.KindWorker) {
		w := obj.(*api.Worker)
		if api.WorkerAddress(w) == address {
			workers = append(workers, w)
		}
	}
	return workers
}
