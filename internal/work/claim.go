package work

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"leather/api"
	"leather/internal/agent/models"
	"leather/internal/work/budget"
	"leather/internal/work/cluster"
	"leather/internal/work/schedule"
	"leather/internal/work/step"
	"leather/store"
)

// recheckPause is the pause while a model is down or the job quota is taken.
const recheckPause = time.Second

// claimer decides what one consumer may ask the store for.
type claimer struct {
	node     *cluster.Node
	models   *models.Pool
	budgets  *budget.Budgets
	inFlight *step.InFlight
	// heldBy is the spent budget that the last claim met, if any.
	heldBy api.Ref
}

// claim is one request for items, and then its result.
type claim struct {
	claimer *claimer
	job     *Job
	limit   int
	// isCurrent is false once the job has been swapped or drained.
	isCurrent func() bool
	term      *cluster.Term
	// epoch is from before the lease, so that a cancellation since then is not missed.
	epoch step.Epoch

	// model is the Model that serves, which may be a fallback.
	model string
	// recheck is when what holds the job back may have passed.
	recheck time.Time
	result  store.Claimed
}

func (c *claimer) newClaim(job *Job, limit int, isCurrent func() bool) *claim {
	return &claim{claimer: c, job: job, limit: limit, isCurrent: isCurrent, term: c.node.Term()}
}

func (c *claim) fenced(ctx context.Context) context.Context {
	return store.Fenced(ctx, c.term.CheckLease)
}

func (c *claim) request() store.Claim {
	request := store.Claim{Holder: c.term.ID, Node: nodeName(c.claimer.node), Plan: c.plan, NewRun: c.newRun, Reopens: c.reopens}
	if c.job.mode == batches {
		request.Credit = schedule.CreditKey(c.job.owner.Name)
	}
	return request
}

// plan takes nothing while a model of the job is down or its tokens are spent.
// So the queue keeps its order, and no attempt is spent.
func (c *claim) plan(r store.Reader) (want store.Want, limit int, err error) {
	want, limit = c.job.want, c.limit
	c.epoch = c.claimer.inFlight.Epoch()
	if !c.isCurrent() {
		return want, 0, nil
	}
	if want.Flow.Owner.Kind == api.KindCuring && c.claimer.node.Shared() {
		if err := checkFlowCurrent(r, want); err != nil {
			return want, 0, err
		}
	}
	serving, ok := c.job.servingModels(c.claimer.models)
	if !ok {
		c.recheck = r.Now().Add(recheckPause)
		return want, 0, nil
	}
	if !c.job.recipe.Definition.HasSteps() {
		c.model = serving[0]
	}
	catalog := c.claimer.budgets.Catalog
	var heldBy *budget.Exhausted
	for i, def := range c.job.recipe.Definition.StepAgents() {
		spent, err := budget.Spent(r, catalog, def.Agent, serving[i], r.Now())
		if err != nil {
			return want, 0, err
		}
		if spent != nil && (heldBy == nil || spent.Tokens) {
			heldBy = spent
		}
		if budget.CountsRuns(catalog, def.Agent, serving[i]) {
			limit = 1 // Each run may be the day's last.
		}
	}
	c.claimer.noteSpent(heldBy)
	if heldBy == nil {
		return want, limit, nil
	}
	c.recheck, want.StartedOnly = heldBy.Lifts, true
	if heldBy.Tokens {
		return want, 0, nil
	}
	return want, c.limit, nil
}

// servingModels returns the Model that takes the calls of each of the job's agents, and whether each has one.
func (j *Job) servingModels(pool *models.Pool) (serving []string, ok bool) {
	for _, def := range j.recipe.Definition.StepAgents() {
		name, _ := pool.Serving(def.ModelRef, def.Model)
		serving = append(serving, name)
	}
	return serving, !slices.Contains(serving, "")
}

// noteSpent tells the controllers of a budget that another node may have spent.
func (c *claimer) noteSpent(spent *budget.Exhausted) {
	if spent == nil || !c.node.Shared() {
		c.heldBy = api.Ref{}
		return
	}
	if c.heldBy != spent.Of {
		c.heldBy = spent.Of
		c.budgets.Changed(spent.Of)
	}
}

func (c *claim) newRun(r store.Reader, items []*store.Item) (fresh store.NewRun, err error) {
	first := items[0]
	recipe, err := c.job.sidedRecipe(r, first)
	if err != nil {
		return fresh, err
	}
	def := recipe.Definition
	fresh.Definition = c.job.encoded
	fresh.Run = api.Run{
		Agent: def.Agent, Revision: def.Revision, Commit: def.Commit, Model: c.model,
		Owner: c.job.owner, Queue: first.Queue, Attempts: first.Attempts,
	}
	if def != c.job.recipe.Definition {
		fresh.Run.Model = def.ModelRef
	}
	if c.job.messages != nil {
		err = c.job.messages.start(r, &fresh, &first.Item, recipe)
		return fresh, err
	}
	fresh.Origin, err = step.NewOrigin(r, c.job.owner, recipe, items)
	if err != nil {
		return fresh, err
	}
	switch {
	case c.job.mode == firings:
	case c.job.mode == hides || def.HasSteps():
		for _, it := range items {
			addInput(&fresh, it)
		}
	default:
		// A payload that only points at its hide would tell the agent nothing.
		if first.Hide != "" && cmp.Or(recipe.Vars["hide_id"], recipe.Vars["artifact_id"]) != "" {
			fresh.Run.Hides = []string{first.Hide}
		}
	}
	if recipe.Vars != nil || len(recipe.Sides) > 0 {
		fresh.Definition, err = recipe.Encode()
	}
	return fresh, err
}

// addInput gives the run an item's hide. An item that has only a payload gets one made of it.
func addInput(fresh *store.NewRun, it *store.Item) {
	name := it.Hide
	if name == "" {
		name = store.NewID("hide_payload")
		hide := api.Hide{Header: api.NewHeader(api.KindHide, name), HideKind: "payload", Source: it.Queue}
		fresh.Hides = append(fresh.Hides, store.NewHide{Hide: hide, Content: store.NewBlob(it.Payload)})
	}
	fresh.Run.Hides = append(fresh.Run.Hides, name)
}

// recipeFor returns that of a new run on an item. The fields of a queueInput's payload are its variables.
func (j *Job) recipeFor(it *store.Item) step.Recipe {
	recipe := j.recipe
	if (j.mode == payloads || j.mode == batches) && !recipe.Definition.HasSteps() {
		recipe.Vars = variables(it.Payload)
	}
	return recipe
}

// variables returns a payload's fields: strings as they are, and the rest as JSON.
func variables(payload json.RawMessage) map[string]string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(payload, &fields) // What is no object has no fields.
	vars := make(map[string]string, len(fields))
	for name, raw := range fields {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		vars[name] = text
	}
	return vars
}
