package work

import (
	"encoding/json"
	"fmt"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/base/expr"
	"leather/internal/work/outbox"
)

// fillMail gives a message what an email Notifier needs of the run: its subject, and the thread that it may answer.
// The notice of a failure does without a subject that fails too.
func (o outputs) fillMail(d *outbox.Delivery, scope expr.Scope) (err error) {
	d.Thread = threadIn(scope)
	n := api.Lookup[*api.Notifier](o.targets.catalog, api.KindNotifier, d.Notifier)
	if n == nil || n.Spec.Subject == "" {
		return nil
	}
	d.Subject, err = expr.Filler{Source: scope}.Line(n.Spec.Subject)
	if _, failed := scope[api.VariableError]; err != nil && !failed {
		return fmt.Errorf("the subject of %s: %w", n.Ref(), err)
	}
	return nil
}

// threadIn returns vars.mail, or nil.
func threadIn(scope expr.Scope) (thread *document.Thread) {
	vars, _ := scope.Get(api.ScopeVars) // Without vars, there is no mail to answer.
	fields, _ := vars.(map[string]any)
	encoded, err := expr.JSON(fields[api.VarMail])
	if err != nil || json.Unmarshal(encoded, &thread) != nil {
		return nil
	}
	return thread
}
