package agent

import (
	"regexp"
	"slices"

	"leather/api"
	"leather/internal/base/expr"
)

// inputFollows stands for {{input}} where the input is too long for a prompt, or has pictures.
const inputFollows = "(the input, which follows)"

var wholeInput = regexp.MustCompile(`\{\{\s*\.?` + api.ScopeInput + `\s*\}\}`)

// placeInput keeps the model from reading the input twice when a prompt holds {{input}}. A short text stands there, and is
// not sent again. Any other input follows the prompt as ever, where it can be paged.
func (r *run) placeInput() {
	r.promptScope = r.task.scope()
	_, shadowed := r.vars[api.ScopeInput]
	if shadowed || len(r.task.Inputs) != 1 || !slices.ContainsFunc(r.def.prompts(), wholeInput.MatchString) {
		return
	}
	whole, _ := expr.Compile(api.ScopeInput) // A name always compiles.
	value, err := r.promptScope.Value(whole)
	in := r.task.Inputs[0]
	if err != nil || expr.Text(value) != expr.Text(expr.Parse(in.Content)) {
		return // The step has an input of its own.
	}
	// That many bytes are about a quarter of the window.
	if len(in.Images) == 0 && len(in.Content) <= r.def.DeclaredWindow() {
		r.inputIsPlaced = true
	} else {
		r.promptScope = withoutWholeInput{r.promptScope}
	}
}

type withoutWholeInput struct{ expr.Source }

func (s withoutWholeInput) Value(e *expr.Expression) (any, error) {
	if e.String() == api.ScopeInput {
		return inputFollows, nil
	}
	return s.Source.Value(e)
}
