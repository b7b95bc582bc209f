package api

import "strings"

// Toolset is a named list of tools, and the policy over them.
type Toolset = Resource[ToolsetSpec, ToolsStatus]

// ToolsetSpec lists tools by name or glob.
type ToolsetSpec struct {
	Description     string   `json:"description,omitempty" doc:"What the toolset is for, shown by describe."`
	Tools           []string `json:"tools,omitempty" refers:"Tool" doc:"Names or globs. A skill's tools go by their names, and MCP tools are server__tool."`
	RequireApproval []string `json:"requireApproval,omitempty" refers:"Tool" doc:"Names or globs of the tools whose calls wait for a person."`
	ApprovalTimeout Duration `json:"approvalTimeout,omitempty" default:"24h" doc:"A call not decided in this time is denied."`
	Idempotent      []string `json:"idempotent,omitempty" refers:"Tool" doc:"Names or globs of the tools that are safe to call again after a crash."`
}

// ToolsStatus is the tools that a Toolset or Skill resolved to.
type ToolsStatus struct {
	Status
	Tools []string `json:"tools,omitempty" doc:"The tools' names."`
}

func (s *ToolsetSpec) validate(c *checker) {
	c.globs("spec.tools", s.Tools)
	c.globs("spec.requireApproval", s.RequireApproval)
	c.globs("spec.idempotent", s.Idempotent)
}

func (s *ToolsetSpec) references(refs *referenceList) {
	refs.each("spec.tools", KindTool, s.Tools, false)
}

var toolsetKind = &Kind{
	Name: KindToolset, make: func() Named { return new(Toolset) },
	Doc: "A named list of tools, and which of them need approval.",
	Columns: []Column{
		countColumn("TOOLS", func(t *Toolset) int { return len(t.Status.Tools) }),
		column("APPROVAL", func(t *Toolset) string { return strings.Join(t.Spec.RequireApproval, ",") }),
		wide(column("NAMES", func(t *Toolset) string { return strings.Join(t.Status.Tools, ",") })),
	},
}
