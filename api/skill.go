package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Skill is tools with the prompt text that explains them.
type Skill = Resource[SkillSpec, ToolsStatus]

// SkillSpec defines tools and prompt text.
type SkillSpec struct {
	Description        string            `json:"description,omitempty" doc:"What the skill is for. With instructions, the model chooses the skill by it."`
	Instructions       string            `json:"instructions,omitempty" doc:"Text that the model reads on demand, with read_skill: the body of a SKILL.md."`
	Directory          string            `json:"directory,omitempty" doc:"The directory of the files that come with the instructions."`
	Commands           []string          `json:"commands,omitempty" doc:"What execute_skill may run: a program, with any arguments, or a whole command line, in which a last * stands for further arguments."`
	RoutingNotes       string            `json:"routingNotes,omitempty" doc:"Added to the system prompt of an agent that has instructions with the same source label: a RESOLVER.md or a convention."`
	SystemPromptAppend string            `json:"systemPromptAppend,omitempty" doc:"Added to the system prompt of an agent that has the skill."`
	Parameters         map[string]string `json:"parameters,omitempty" doc:"Defaults for {{name}} in prompts."`
	RequiredEnv        []string          `json:"requiredEnv,omitempty" doc:"If set, the only variables that the skill's HTTP tools may read."`
	Extract            []Extract         `json:"extract,omitempty" doc:"Rules that keep part of a tool result as a variable for later turns."`
	Tools              []Tool            `json:"tools,omitempty" doc:"The tools. Skills may share a name, unless one agent has both."`
}

// SourceLabel is the label that names the pack, or other place, that a skill came from.
const SourceLabel = "source"

// OnDemand reports whether the skill has instructions for the model to ask for.
func (s *SkillSpec) OnDemand() bool { return s.Instructions != "" }

// Extract keeps part of a tool's result as a variable.
type Extract struct {
	Tool    string `json:"tool" refers:"Tool" required:"true" doc:"The tool whose results are read."`
	Pattern string `json:"pattern" required:"true" doc:"RE2 in multi-line mode; group 1 of the first match is kept."`
	Store   string `json:"store" required:"true" doc:"The variable's name."`
}

// Tool is an HTTP request or an MCP tool that a model can call.
type Tool struct {
	Name        string          `json:"name" refers:"Tool" required:"true" doc:"The name that the model sees."`
	Description string          `json:"description,omitempty" doc:"What the model is told about it."`
	Type        string          `json:"type,omitempty" default:"http" enum:"http|mcp" doc:"Which of http and mcp is used."`
	Parameters  json.RawMessage `json:"parameters,omitempty" doc:"A JSON Schema of the arguments. Default: the MCP tool's, or else any object."`
	MaxRepeats  int             `json:"maxRepeats,omitempty" doc:"Identical calls that really run before the result is replayed; -1 never replays. Default: replay an HTTP or read-only call, until another may have changed something."`
	OutputFile  string          `json:"outputFile,omitempty" doc:"A file inside the base directory that each result overwrites."`
	Retry       *Retry          `json:"retry,omitempty" doc:"Try an HTTP call again after a 429, a 5xx or a network error."`
	HTTP        *HTTPTool       `json:"http,omitempty" doc:"The request to make."`
	MCP         *MCPTool        `json:"mcp,omitempty" doc:"The MCP tool to call."`
}

// HTTPTool is a request template. It takes {{.argument}} and {{env:NAME}}.
type HTTPTool struct {
	Method  string           `json:"method,omitempty" default:"GET" doc:"The method."`
	URL     Value            `json:"url" required:"true" doc:"The address; takes {{.argument}} and {{env:NAME}}, as the maps do."`
	Headers map[string]Value `json:"headers,omitempty" doc:"Request headers."`
	Query   map[string]Value `json:"query,omitempty" doc:"Query parameters."`
	Body    map[string]Value `json:"body,omitempty" doc:"Sent as a JSON object of strings."`
}

// MCPTool names one tool of an MCPServer.
type MCPTool struct {
	Server string `json:"server" refers:"MCPServer" required:"true" doc:"The MCPServer."`
	Tool   string `json:"tool" required:"true" doc:"The tool's name on that server."`
}

// Retry is a backoff policy.
type Retry struct {
	MaxAttempts     int      `json:"maxAttempts,omitempty" default:"1" doc:"Tries in all."`
	BaseDelay       Duration `json:"baseDelay,omitempty" default:"1s" doc:"The first wait; it doubles."`
	MaxDelay        Duration `json:"maxDelay,omitempty" default:"30s" doc:"The longest wait."`
	HonorRetryAfter *bool    `json:"honorRetryAfter,omitempty" default:"true" doc:"Wait as long as a Retry-After header says."`
}

func (s *SkillSpec) validate(c *checker) {
	if !s.OnDemand() {
		c.unused("spec", "no instructions", use{"directory", s.Directory != ""}, use{"commands", len(s.Commands) > 0})
	}
	for i, command := range s.Commands {
		if words := strings.Fields(command); len(words) == 0 || strings.Contains(words[0], "*") {
			c.fail(fmt.Sprintf("spec.commands[%d]", i), "must start with the name of a program")
		}
	}
	for i, e := range s.Extract {
		path := fmt.Sprintf("spec.extract[%d].pattern", i)
		if re, err := regexp.Compile(e.Pattern); err != nil {
			c.fail(path, "%v", err)
		} else if e.Pattern != "" && re.NumSubexp() == 0 {
			c.fail(path, "needs a group in parentheses, around the part to keep")
		}
	}
	seen := map[string]bool{}
	for i, t := range s.Tools {
		path := fmt.Sprintf("spec.tools[%d]", i)
		if seen[t.Name] {
			c.fail(path+".name", "%q is defined twice", t.Name)
		}
		seen[t.Name] = true
		t.check(c, path)
	}
}

func (t Tool) check(c *checker, path string) {
	switch t.Type {
	case "http":
		c.needed(path, "type http", use{"http", t.HTTP != nil})
		c.unused(path, "type http", use{"mcp", t.MCP != nil})
	case "mcp":
		c.needed(path, "type mcp", use{"mcp", t.MCP != nil})
		c.unused(path, "type mcp", use{"http", t.HTTP != nil}, use{"retry", t.Retry != nil})
	}
	if t.HTTP != nil {
		c.url(path+".http.url", t.HTTP.URL.Text)
	}
	if t.MaxRepeats < -1 {
		c.fail(path+".maxRepeats", "must be -1 or more")
	}
	if t.OutputFile != "" && !filepath.IsLocal(t.OutputFile) {
		c.fail(path+".outputFile", "must be a relative path that stays inside the base directory")
	}
}

func (s *SkillSpec) references(refs *referenceList) {
	for i, t := range s.Tools {
		if t.MCP != nil {
			refs.need(fmt.Sprintf("spec.tools[%d].mcp.server", i), KindMCPServer, t.MCP.Server)
		}
	}
}

func (s *SkillSpec) expressions() (all []Expression) {
	for i, t := range s.Tools {
		all = append(all, Expression{
			Path: fmt.Sprintf("spec.tools[%d].parameters", i), Language: JSONSchema, Text: string(t.Parameters),
		})
	}
	return all
}

func (s *SkillSpec) variables(text Text) Variables {
	for i, t := range s.Tools {
		if text.TakesSecret && strings.HasPrefix(text.Path, fmt.Sprintf("spec.tools[%d].http.", i)) {
			names, open := t.arguments()
			return Variables{Names: names, Noun: "parameter of this tool", Open: open, Undeclared: !t.DeclaresArguments()}
		}
	}
	return Variables{}
}

// DeclaresArguments reports whether a tool's schema tells the model anything of its arguments, if only that there are none.
func (t Tool) DeclaresArguments() bool {
	var schema map[string]json.RawMessage
	_ = json.Unmarshal(t.Parameters, &schema) // With no schema it declares nothing.
	delete(schema, "type")
	return len(schema) > 0
}

// arguments returns the properties of a tool's schema. They are open if the model may well send others.
func (t Tool) arguments() (names []string, open bool) {
	var schema, properties map[string]json.RawMessage
	if err := json.Unmarshal(t.Parameters, &schema); err != nil {
		return nil, true
	}
	if err := json.Unmarshal(schema["properties"], &properties); err != nil {
		return nil, true
	}
	for _, key := range []string{"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"} {
		open = open || schema[key] != nil && string(schema[key]) != "false"
	}
	return slices.Sorted(maps.Keys(properties)), open
}

var skillKind = &Kind{
	Name: KindSkill, make: func() Named { return new(Skill) },
	Doc: "Tools, with the prompt text that explains them.",
	Columns: []Column{
		countColumn("TOOLS", func(s *Skill) int { return len(s.Spec.Tools) }),
		wide(column("SOURCE", func(s *Skill) string { return cmp.Or(s.Labels[SourceLabel], s.Origin.Owner) })),
		wide(column("NAMES", func(s *Skill) string { return strings.Join(s.Status.Tools, ",") })),
	},
}
