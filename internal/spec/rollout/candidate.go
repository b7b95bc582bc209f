package rollout

import (
	"encoding/json"
	"errors"
	"slices"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/store"
)

// parts are digests of the three things that a revision is made of. The last two are empty if the agent does not resolve.
type parts struct {
	Agent   string `json:"agent"`
	Library string `json:"library,omitempty"`
	Model   string `json:"model,omitempty"`
}

// host is where a revision's model id is asked for. It is zero for a Model that only a command's flags define.
type host struct {
	ModelRef string `json:"modelRef"`
	// Endpoint is a digest.
	Endpoint string `json:"endpoint"`
}

// Candidate is an agent as it is declared now.
type Candidate struct {
	// Revision is empty, and Definition nil, if it does not resolve. Neither includes its team.
	Revision   string
	Definition *agent.Definition
	// Fault is why it cannot run. An outage does not count as one.
	Fault *Fault
	// Ratings are set by a caller that has looked them up for a canary.
	Ratings *Ratings

	agent           *api.Agent
	parts           parts
	host            host
	defaultToolsets []string
	skills          []*api.Skill
}

// Capture resolves an agent, and notes what it was resolved from.
func Capture(b agent.Basis) *Candidate {
	spec := b.Agent.Spec.Revised()
	c := &Candidate{agent: b.Agent, parts: parts{Agent: digest(spec)}, defaultToolsets: b.Defaults.Toolsets}
	def, err := agent.Resolver{Catalog: b.Catalog, Defaults: b.Defaults, WithoutTeam: true}.Resolve(b.Agent, nil)
	if err != nil {
		c.SetFault(err)
		return c
	}
	c.Revision, c.Definition = def.Revision, def
	c.parts.Library = def.Library.Hash()[:16]
	c.parts.Model = def.Provider + " " + def.Model
	c.skills = skillsOf(b.Catalog, def.Library)
	if m := api.Lookup[*api.Model](b.Catalog, api.KindModel, def.ModelRef); m != nil && m.UID != "" {
		c.host = host{ModelRef: m.Name, Endpoint: digest(m.Spec.Endpoint)}
	}
	return c
}

// SetFault makes err, which may be nil, the candidate's fault.
func (c *Candidate) SetFault(err error) {
	if u, ok := errors.AsType[*tools.Unavailable](err); ok {
		c.Fault = &Fault{Reason: u.Reason, Message: u.Message}
	} else if err != nil {
		c.Fault = &Fault{Reason: "InvalidSpec", Message: err.Error()}
	}
}

// skillsOf returns each skill that has given something to a library.
func skillsOf(cat api.Catalog, l *tools.Library) []*api.Skill {
	onDemand, notes := l.OnDemand()
	skills := slices.Concat(onDemand, notes)
	for _, ref := range l.Members() {
		if s, ok := cat.Get(ref).(*api.Skill); ok {
			skills = append(skills, s)
		}
	}
	if len(l.Extracts()) == 0 {
		return skills
	}
	for _, obj := range cat.List(api.KindSkill) {
		s := obj.(*api.Skill)
		if slices.ContainsFunc(s.Spec.Extract, func(rule api.Extract) bool { return slices.Contains(l.Rules, rule) }) {
			skills = append(skills, s)
		}
	}
	return skills
}

// library is the part of [api.RevisionContent] that is stored apart.
type library struct {
	Skills   map[string]api.KeptSkill   `json:"skills,omitempty"`
	Toolsets map[string]api.ToolsetSpec `json:"toolsets,omitempty"`
}

func (c *Candidate) content() *api.RevisionContent {
	content := &api.RevisionContent{
		Agent: c.agent.Spec.Revised(), Provider: c.Definition.Provider, Model: c.Definition.Model,
		DefaultToolsets: c.defaultToolsets, Skills: map[string]api.KeptSkill{}, Toolsets: c.Definition.Library.Toolsets,
	}
	for _, s := range c.skills {
		content.Skills[s.Name] = api.KeptSkill{Spec: s.Spec, Source: s.Labels[api.SourceLabel], BaseDir: s.Origin.BaseDir}
	}
	return content
}

// blobs returns the candidate's content as it is stored: the agent's own, and its library's.
func (c *Candidate) blobs() ([]store.Blob, error) {
	own := c.content()
	shared := library{Skills: own.Skills, Toolsets: own.Toolsets}
	own.Skills, own.Toolsets = nil, nil
	var blobs []store.Blob
	for _, part := range []any{own, shared} {
		data, err := json.Marshal(part)
		if err != nil {
			return nil, err
		}
		blobs = append(blobs, store.NewBlob(data))
	}
	return blobs, nil
}
