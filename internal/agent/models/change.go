package models

import (
	"encoding/json"
	"maps"

	"leather/llm"
)

// status is what [Options.OnChange] reports changes of, for one model id.
type status struct {
	reason, advice, serving, capabilities string
	modelIsDown                           bool
}

// update makes a change under the lock, then reports the Models that it affected.
func (p *Pool) update(change func()) {
	p.mu.Lock()
	before := p.statuses()
	change()
	after := p.statuses()
	p.mu.Unlock()
	for name, was := range before {
		is, ok := after[name]
		if ok && !maps.Equal(was, is) && p.opts.OnChange != nil {
			p.opts.OnChange(name)
		}
	}
}

// statuses returns the status of each Model's ids, but for those that are up and of which nothing is known.
func (p *Pool) statuses() map[string]map[string]status {
	all := make(map[string]map[string]status, len(p.models))
	for name, m := range p.models {
		all[name] = map[string]status{}
		for id, d := range m.conn.deployments {
			if d.down != nil || d.info.capabilities() != (llm.Capabilities{}) {
				all[name][id] = p.statusOf(d)
			}
		}
	}
	return all
}

func (p *Pool) statusOf(d *deployment) status {
	s := status{modelIsDown: d.model.down() != nil}
	if d.down != nil {
		s.reason, s.advice = d.down.Reason, d.down.Advice
	}
	serving, _ := p.route(d.model.name, d.id, func(d *deployment) *llm.OutageError { return d.down })
	if serving != nil {
		data, _ := json.Marshal(serving.info.capabilities()) // plain values always encode
		s.serving = serving.model.name
		s.capabilities = string(data)
	}
	return s
}
