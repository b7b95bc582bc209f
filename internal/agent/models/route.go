package models

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"leather/llm"
)

// modelMissing is the reason of the outage of a Model that the pool does not hold.
const modelMissing = "ModelMissing"

func missing(name string) *llm.OutageError {
	const format = "model %q is not available; apply a Model of that name, or see: leather describe model/%s"
	return &llm.OutageError{Reason: modelMissing, Err: fmt.Errorf(format, name, name)}
}

// Down returns why a Model takes no calls, or nil. A Model starts healthy; one
// that the pool does not hold is down with reason [modelMissing].
func (p *Pool) Down(name string) *llm.OutageError {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.models[name]
	if m == nil {
		return missing(name)
	}
	return m.down()
}

// down returns the outage of the Model's own id. One that leaves the id to its agents goes by the latest call.
func (m *model) down() *llm.OutageError {
	if m.conn.target.model == "" && m.conn.lastTripped != nil {
		return m.conn.lastTripped.down
	}
	return m.deployment("").down
}

// Serving returns the Model that takes the calls for a Model and a model id now: itself, or
// the first healthy one along its fallbacks. With none, it returns "" and why. An empty id is the Model's own.
func (p *Pool) Serving(name, modelID string) (string, *llm.OutageError) {
	p.mu.Lock()
	defer p.mu.Unlock()
	d, outage := p.routeForWork(name, modelID, nil)
	if d == nil {
		return "", outage
	}
	return d.model.name, nil
}

// routeForWork routes for someone who has work, which keeps the probes along the way going.
func (p *Pool) routeForWork(name, modelID string, failed map[string]*llm.OutageError) (*deployment, *llm.OutageError) {
	return p.route(name, modelID, func(d *deployment) *llm.OutageError {
		d.lastWanted = time.Now()
		return cmp.Or(d.down, failed[d.model.name])
	})
}

// route returns the first deployment along name's fallbacks that has no fault.
// With none, the outage is name's own, with the others' appended.
func (p *Pool) route(name, modelID string, fault func(*deployment) *llm.OutageError) (*deployment, *llm.OutageError) {
	var outage *llm.OutageError
	var seen []string
	for outage == nil || name != "" && !slices.Contains(seen, name) {
		seen = append(seen, name)
		m := p.models[name]
		if m == nil {
			return nil, withFallback(outage, missing(name))
		}
		var d *deployment
		if outage == nil {
			d = m.deployment(modelID)
			modelID = d.id
		} else {
			d = m.deployment(cmp.Or(m.conn.target.model, modelID))
		}
		cause := fault(d)
		if cause == nil {
			return d, nil
		}
		outage = withFallback(outage, cause)
		name = m.fallback
	}
	return nil, outage
}

// withFallback adds the cause at the next Model to the outage so far, which may be nil.
func withFallback(outage, cause *llm.OutageError) *llm.OutageError {
	if outage == nil {
		return new(*cause)
	}
	outage.Err = fmt.Errorf("%w; fallback %w", outage.Err, cause.Err)
	return outage
}
