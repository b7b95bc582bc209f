package api

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MaxSteps is the most steps that a Curing or a Lifecycle has.
const MaxSteps = 100

// Pipeline is the work of a Curing or a Lifecycle, whatever sets it off.
type Pipeline struct {
	Steps    []Step            `json:"steps,omitempty" doc:"What to do, in order, instead of running one agent."`
	Remember map[string]string `json:"remember,omitempty" doc:"An expression for each name. The values are stored with each success, and the next run of the same key reads them as state."`
}

// Work is all that a Curing or a Lifecycle does with an item or a firing.
type Work struct {
	// Agent is set if the work is one step that only runs it. Steps is then empty.
	Agent string
	Pipeline
	Outputs []Output
}

// WorkOf returns the work of a Curing or a Lifecycle. ok is false for any other kind.
func WorkOf(obj Object) (w Work, ok bool) {
	spec, ok := obj.SpecValue().(interface{ work() Work })
	if !ok {
		return w, false
	}
	return spec.work(), true
}

// Agents returns the names of those that the work runs, in the order of its steps.
func (w Work) Agents() (names []string) {
	if w.Agent != "" {
		return []string{w.Agent}
	}
	for _, step := range w.Steps {
		if step.Agent != "" && !slices.Contains(names, step.Agent) {
			names = append(names, step.Agent)
		}
	}
	return names
}

// Tools returns the names of those that its steps call.
func (w Work) Tools() (names []string) {
	for _, step := range w.Steps {
		if step.Tool != "" && !slices.Contains(names, step.Tool) {
			names = append(names, step.Tool)
		}
	}
	return names
}

// String says in a few words what the work is.
func (w Work) String() string {
	if w.Agent != "" {
		return "agent " + w.Agent
	}
	var words []string
	for _, step := range w.Steps {
		words = append(words, cmp.Or(step.Name, step.Agent, step.Action()))
	}
	return "steps " + strings.Join(words, ", ")
}

// stage returns the part of a [Stage] that is the work's.
func (w Work) stage() Stage {
	stage := Stage{Agent: strings.Join(w.Agents(), ",")}
	if w.Agent != "" {
		stage.Detail = w.String()
	}
	for i, step := range w.Steps {
		line := strings.TrimSpace(fmt.Sprintf("%s: %s %s", step.Label(i), step.Action(), cmp.Or(step.Agent, step.Tool)))
		if step.ForEach != "" {
			line += ", for each"
		}
		stage.Steps = append(stage.Steps, line)
	}
	return stage
}

// normalize spells a lone step that only runs an agent as agent: NAME, so that the two are the same in every way.
func (p *Pipeline) normalize(agent *string) {
	if *agent == "" && len(p.Steps) == 1 && p.Steps[0].Agent != "" && p.Steps[0].isPlainAgent() {
		*agent, p.Steps = p.Steps[0].Agent, nil
	}
}

func (w Work) check(c *checker) {
	c.oneOf("agent", w.Agent != "", "steps", len(w.Steps) > 0)
	if len(w.Steps) > MaxSteps {
		c.fail("spec.steps", "has %d steps, and the limit is %d", len(w.Steps), MaxSteps)
	}
	for i, step := range w.Steps {
		at := fmt.Sprintf("spec.steps[%d]", i)
		step.check(c, at)
		if step.Name != "" && slices.ContainsFunc(w.Steps[:i], func(s Step) bool { return s.Name == step.Name }) {
			c.fail(at+".name", "an earlier step is named %s too", step.Name)
		}
	}
	for i, output := range w.Outputs {
		output.check(c, outputPath(i))
	}
}

func outputPath(index int) string { return fmt.Sprintf("spec.output[%d]", index) }

// expressions returns those of the steps and of all that follows them. The list is left in the scope of the outputs.
func (w Work) expressions() *expressionList {
	steps, state := map[string]string{}, map[string]string{}
	for _, step := range w.Steps {
		if step.Name != "" {
			steps[step.Name] = "has not run yet at this point; a step can only read those before it"
		}
	}
	for name := range w.Remember {
		state[name] = ""
	}
	list := &expressionList{variables: RunScope()}
	for i, step := range w.Steps {
		list.fields = map[string]map[string]string{ScopeSteps: maps.Clone(steps), ScopeState: state}
		step.expressions(list, fmt.Sprintf("spec.steps[%d]", i))
		if step.Name != "" {
			steps[step.Name] = ""
		}
	}
	list.fields = map[string]map[string]string{ScopeSteps: steps, ScopeState: state}
	list.addMap("spec.remember", w.Remember)
	for i, output := range w.Outputs {
		output.expressions(list, outputPath(i))
	}
	return list
}

func (w Work) references(refs *referenceList) {
	refs.need("spec.agent", KindAgent, w.Agent)
	for i, step := range w.Steps {
		refs.need(fmt.Sprintf("spec.steps[%d].agent", i), KindAgent, step.Agent)
		refs.need(fmt.Sprintf("spec.steps[%d].tool", i), KindTool, step.Tool)
	}
	for i, output := range w.Outputs {
		refs.want(outputPath(i)+".backend", KindNotifier, output.Backend)
	}
}

func (w Work) writes() (fields []QueueField) {
	for i, output := range w.Outputs {
		fields = append(fields, QueueField{outputPath(i) + ".queue", output.Queue})
	}
	return fields
}

func (w Work) links() (links []Link) {
	for _, output := range w.Outputs {
		links = append(links, output.link())
	}
	return links
}
