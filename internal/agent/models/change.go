package models

import (
	"encoding/json"
	"maps"

	"leather/llm"
)

// standing is what [Options.OnChange] reports changes of, for one model id.
type standing struct {
	reason, advice, serving, capabilities string
	modelIsDown                           bool
}

// update makes a change under the lock, then reports the Models that it affected.
func (p *Pool) update(change func()) {
	p.mu.Lock()
	before := p.survey()
	change()
	after := p.survey()
	p.mu.Unlock()
	for name, was := range before {
		is, ok := after[name]
		if ok && !maps.Equal(was, is) && p.opts.OnChange != nil {
			p.opts.OnChange(name)
		}
	}
}

// survey returns the standing of each Model's ids, but for those that are up and of which nothing is known.
func (p *Pool) survey() map[string]map[string]standing {
	all := make(map[string]map[string]standing, len(p.models))
	for name, m := range p.models {
		all[name] = map[string]standing{}
		for id, d := range m.link.deployments {
			if d.down != nil || d.facts.capabilities() != (llm.Capabilities{}) {
				all[name][id] = p.standingOf(d)
			}
		}
	}
	return all
}

func (p *Pool) standingOf(d *deployment) standing {
	s := standing{modelIsDown: d.model.down() != nil}
	if d.down != nil {
		s.reason, s.advice = d.down.Reason, d.down.Advice
	}
	serving, _ := p.route(d.model.name, d.id, func(d *deployment) *llm.OutageError { return d.down })
	if serving != nil {
		data, _ := json.Marshal(serving.facts.capabilities()) // plain values always encode
		s.serving, s.capabilities = serving.model.name, string(data)
	}
	return s
}
