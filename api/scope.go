package api

// The variables of the one scope that templates and expressions see.
const (
	// ScopeInput is the item's content, or a list of those of a batch or a fan-in.
	ScopeInput = "input"
	// ScopeItem is what is known about the item, and ScopeItems that of each item of a batch or a fan-in.
	ScopeItem  = "item"
	ScopeItems = "items"
	// ScopeVars is what a Route or a queue output has set.
	ScopeVars = "vars"
	// ScopeSteps has the result of each earlier step, and ScopeOutput that of the last one that ran.
	ScopeSteps  = "steps"
	ScopeOutput = "output"
	// ScopeEach is the element of a forEach.
	ScopeEach = "each"
	// ScopeState is what remember has stored.
	ScopeState = "state"
)

// ItemScope returns the variables that an item has before it runs.
func ItemScope() []string { return []string{ScopeInput, ScopeItem, ScopeVars} }

// RunScope returns the variables of a run, outside any forEach.
func RunScope() []string { return append(ItemScope(), ScopeItems, ScopeSteps, ScopeOutput, ScopeState) }
