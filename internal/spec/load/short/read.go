// Package short reads short files: a spec alone, in snake_case, with every
// spelling that classic leather takes.
package short

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/pack"
)

// File is what one file declares.
type File struct {
	Decls []*Decl
	// The directories that a tannery names, as typed.
	HideDir, ArtifactDir, CuringDir string
}

// Decl is a resource, with what [Links] needs to know about how it was written.
type Decl struct {
	*node.Decl
	// implied marks the Lifecycle that an agent's front matter makes.
	implied bool
	// enabled and queueInput are those of a front matter, or of a job.
	enabled    *bool
	queueInput string
	// linked is what [Links.Resolve] last made of it.
	linked api.Object
}

type reader struct {
	File
	*node.Report
	keys   map[*yaml.Node]string
	filler *pack.Filler
}

// Read returns the resources of a short file, neither defaulted nor validated. values is nil outside a pack.
func Read(form Form, text string, values *pack.Values, r *node.Report) File {
	rd := &reader{Report: r, filler: values.Filler(text, r)}
	docs, body := documents(form, text, r)
	if r.Failed() {
		return File{}
	}
	if len(docs) == 0 && form&Single != 0 {
		r.Errorf(1, "", "the file declares nothing")
	}
	rd.keys = keys(docs)
	for _, doc := range docs {
		if !rd.filler.Fill(doc) {
			continue
		}
		node.Take(doc, "version")
		switch form {
		case Agent:
			rd.agent(doc, body)
		case Lifecycle:
			rd.lifecycle(doc)
		case Curing:
			rd.curing(doc)
		case Worker:
			rd.worker(doc)
		case Toolset:
			rd.declare(api.KindToolset, doc)
		case Eval:
			rd.declare(api.KindEval, doc)
		case Skill:
			rd.skill(doc)
		case Tool:
			rd.loneTool(doc)
		case Servers, EditorServers:
			rd.servers(doc)
		case Tannery:
			rd.tannery(doc)
		case Config:
			for _, backend := range rd.entries(node.Get(doc, "notify"), "backends") {
				rd.declare(api.KindNotifier, backend)
			}
		}
	}
	return rd.File
}

func documents(form Form, text string, r *node.Report) ([]*yaml.Node, body) {
	if form == Agent {
		return frontMatter(text, r)
	}
	if form == EditorServers {
		return editorServers(text, r), body{}
	}
	if form == Eval {
		// Cases quote any text with any of YAML's escapes, and no classic file reads those another way.
		strict := &node.Report{}
		docs := node.Parse(text, false, strict)
		if !strict.Failed() && !slices.ContainsFunc(docs, func(doc *yaml.Node) bool { return !node.IsMap(doc) }) {
			return docs, body{}
		}
	}
	return Parse(text, form, r), body{}
}

// declare decodes m, which holds a resource's name beside its spec. also lists
// the classic keys that m could have had.
func (rd *reader) declare(kind string, m *yaml.Node, also ...string) *Decl {
	metadata := node.Move(m, "name", "labels", "annotations")
	d := &Decl{Decl: node.Decoder{
		Report: rd.Report,
		Place:  rd.place,
		Filled: rd.filler.Changed,
		Also:   append(also, "name", "labels", "annotations"),
	}.Decode(kind, m.Line, metadata, m)}
	rd.Decls = append(rd.Decls, d)
	return d
}

// place returns the FILE#KEY of a credential. One that a pack's value is part of has no place, and is an error.
func (rd *reader) place(n *yaml.Node) string {
	if rd.filler.Changed(n) {
		rd.Errorf(n.Line, "", "this is a credential, so a pack's value can stand here only if it is {{env:NAME}}; or write %s",
			node.References)
	}
	return rd.Report.File + "#" + rd.keys[n]
}

// entries takes the list of maps under key out of m.
func (rd *reader) entries(m *yaml.Node, key string) []*yaml.Node {
	var found []*yaml.Node
	for _, item := range node.Items(node.Take(m, key)) {
		if node.IsMap(item) {
			found = append(found, item)
		} else if !node.IsNull(item) {
			rd.Errorf(item.Line, key, "must be a list of maps, each starting like - name: NAME")
		}
	}
	return found
}

// flag takes a boolean out of m, or returns nil.
func (rd *reader) flag(m *yaml.Node, key string) *bool {
	n := node.Take(m, key)
	if node.IsNull(n) {
		return nil
	}
	value, err := node.Bool(n.Value)
	if err != nil {
		rd.Errorf(n.Line, key, "%v", err)
		return nil
	}
	return &value
}

// warnUnknown warns about each key that is still in m.
func (rd *reader) warnUnknown(m *yaml.Node, known ...string) {
	for key := range node.Pairs(m) {
		rd.Warnf(key.Line, key.Value, "is unknown and ignored%s", textx.Suggest(key.Value, known))
	}
}

func (rd *reader) curing(m *yaml.Node) {
	output := node.Get(m, "output")
	if node.IsList(output) {
		node.Set(m, "output", outputs(output))
	}
	node.Take(output, "artifact")
	if notify := node.Get(output, "notify"); node.IsList(notify) && len(notify.Content) == 1 {
		node.Set(output, "notify", notify.Content[0])
	}
	if n := node.Get(m, "max_attempts"); node.String(n) == "0" {
		rd.Warnf(n.Line, "max_attempts", "0 means the default of 3 tries; write 1 for a single try")
	}
	rd.declare(api.KindCuring, m)
}

func (rd *reader) worker(m *yaml.Node) {
	if n := node.Take(m, "type"); !node.IsNull(n) && node.String(n) != "http_poll" {
		rd.Errorf(n.Line, "type", "must be http_poll, or be left out")
	}
	output := &rd.declare(api.KindWorker, m, "type").Object.(*api.Worker).Spec.Output
	output.DedupKey = strings.TrimPrefix(output.DedupKey, ".")
}

func (rd *reader) skill(m *yaml.Node) {
	if tools := node.Get(m, "tools"); !node.IsNull(tools) {
		offered := slices.DeleteFunc(node.Items(tools), func(tool *yaml.Node) bool { return !rd.tool(tool) })
		node.Set(m, "tools", node.List(tools.Line, offered...))
	}
	rd.declare(api.KindSkill, m)
}

// tool reports whether the tool can be offered.
func (rd *reader) tool(m *yaml.Node) bool {
	switch kind := node.Get(m, "type"); {
	case node.String(kind) == "sh":
		rd.Warnf(kind.Line, "type",
			"tool %q is left out, as leather runs no tools of type sh; serve the command with shell-mcp and use type mcp",
			node.String(node.Get(m, "name")))
		return false
	case node.IsNull(kind) && node.Get(m, "mcp") != nil && node.Get(m, "http") == nil:
		node.Set(m, "type", node.Scalar("mcp", m.Line))
	}
	return true
}

// loneTool makes a Skill of the tool's name.
func (rd *reader) loneTool(m *yaml.Node) {
	if node.Get(m, "tools") != nil {
		rd.skill(m)
		return
	}
	skill := node.Move(m, "labels", "annotations", "required_env", "system_prompt_append", "extract")
	if name := node.Get(m, "name"); name != nil {
		node.Set(skill, "name", name)
	}
	node.Set(skill, "tools", node.List(m.Line, m))
	rd.skill(skill)
}

func (rd *reader) servers(doc *yaml.Node) {
	for _, m := range rd.entries(doc, "servers") {
		if env := node.Get(m, "env"); node.IsList(env) {
			node.Set(m, "env", rd.variables(env))
		}
		split := node.IsNull(node.Get(m, "args"))
		spec := &rd.declare(api.KindMCPServer, m).Object.(*api.MCPServer).Spec
		command := node.Get(m, "command")
		if words := rd.filler.Words(command); split && len(words) > 1 {
			spec.Command = words[0]
			for _, word := range words[1:] {
				spec.Args = append(spec.Args, api.Value{Text: word})
			}
			node.HideArguments(spec.Args, func(i int) string { return wordKey(rd.place(command), i+1) })
		}
	}
	rd.warnUnknown(doc, "servers")
}

// variables turns a list of names, each beside a secret or a value, into a map.
func (rd *reader) variables(list *yaml.Node) *yaml.Node {
	env := node.Map(list.Line)
	for _, item := range list.Content {
		name, value := node.Take(item, "name"), node.Take(item, "value")
		switch {
		case node.String(name) == "" || value == nil && len(item.Content) == 0:
			rd.Errorf(item.Line, "env", "each entry needs a name, and one of pass, env, file and value")
		case value != nil:
			rd.warnUnknown(item)
			env.Content = append(env.Content, name, value)
		default:
			env.Content = append(env.Content, name, item)
		}
	}
	return env
}
