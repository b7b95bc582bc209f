package mcpserver

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
)

const (
	// maxName leaves room, within the 64 that model APIs allow, for the prefix that editors add.
	maxName      = 48
	curingPrefix = "curing_"
	statusPrefix = "leather_"
	// wrapper is the property that holds an answer which is no object.
	wrapper = "result"
)

var (
	notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)
	hashed    = regexp.MustCompile(`_[0-9a-f]{8}$`)
)

// toolName depends on nothing but the resource's own kind and name, so no other resource can change it.
func toolName(ref api.Ref) string {
	name := ref.Name
	taken := strings.HasPrefix(name, curingPrefix) || strings.HasPrefix(name, statusPrefix)
	if ref.Kind == api.KindCuring {
		name, taken = curingPrefix+name, false
	}
	if !taken && len(name) <= maxName && !notInName.MatchString(name) && !hashed.MatchString(name) {
		return name
	}
	sum := sha256.Sum256([]byte(ref.String()))
	name, suffix := notInName.ReplaceAllString(name, "_"), fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), maxName-len(suffix))] + suffix
}

func (o offer) tool() *mcp.Tool {
	ref := o.object.Ref()
	tool := &mcp.Tool{Name: toolName(ref), Title: ref.String(), InputSchema: o.inputSchema()}
	switch obj := o.object.(type) {
	case *api.Agent:
		tool.Description = cmp.Or(obj.Spec.Description, fmt.Sprintf("Run the agent %q, and return its answer.", ref.Name))
		if o.def != nil && len(o.def.OutputSchema) > 0 {
			tool.OutputSchema, _ = outputSchema(o.def.OutputSchema)
		}
	case *api.Curing:
		tool.Description = cmp.Or(obj.Spec.Description, handsTo(obj)) +
			"\nThe work is queued. If it is not done in time, the answer has an id to give to leather_run."
		tool.OutputSchema, _ = jsonschema.For[outcome](nil) // the type is fixed, and a test lists the tool
	}
	return tool
}

func handsTo(c *api.Curing) string {
	if c.Spec.Agent == "" {
		return fmt.Sprintf("Hand text to the pipeline %q.", c.Name)
	}
	return fmt.Sprintf("Hand text to the agent %q.", c.Spec.Agent)
}

// arguments are those of an Agent's or a Curing's tool.
type arguments struct {
	Text       string            `json:"text"`
	Parameters map[string]string `json:"parameters"`
}

func closedObject() *jsonschema.Schema {
	return &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
}

func (o offer) inputSchema() *jsonschema.Schema {
	schema := closedObject()
	schema.Properties["text"] = &jsonschema.Schema{Type: "string", Description: "The task, or the input to work on."}
	if o.object.Ref().Kind == api.KindCuring {
		schema.Required, schema.Properties["text"].MinLength = []string{"text"}, new(1)
	}
	if o.def == nil || len(o.def.Parameters) == 0 {
		return schema
	}
	parameters := closedObject()
	parameters.Description = "Values for the agent's prompts. One that is not required has a default."
	for name := range o.def.Parameters {
		parameters.Properties[name] = &jsonschema.Schema{Type: "string"}
	}
	parameters.Required = o.def.EmptyParameters()
	if len(parameters.Required) > 0 {
		schema.Required = []string{"parameters"}
	}
	schema.Properties["parameters"] = parameters
	return schema
}

// outputSchema returns an agent's schema as a tool's, which most clients require to be an object's.
func outputSchema(raw json.RawMessage) (schema any, wrapped bool) {
	own := new(jsonschema.Schema)
	if json.Unmarshal(raw, own) != nil || own.Type == "object" {
		return raw, false
	}
	// With an id of its own, its references still start at its own root.
	own.ID, own.Schema = cmp.Or(own.ID, "https://leather.invalid/output"), ""
	return &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{wrapper: own}, Required: []string{wrapper},
	}, true
}
