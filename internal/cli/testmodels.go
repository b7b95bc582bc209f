package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"leather/api"
	"leather/internal/agent/eval"
	"leather/internal/base/textx"
	"leather/internal/cli/output"
)

// onModels returns the design once for each named Model, or with no names as it is.
func (d *design) onModels(names []string) (designs []*design, err error) {
	if len(names) == 0 {
		return []*design{d}, nil
	}
	var known []string
	for _, m := range d.catalog.List(api.KindModel) {
		known = append(known, m.Head().Name)
	}
	for _, name := range names {
		name = recordRef(api.KindModel, name).Name
		model := api.Lookup[*api.Model](d.catalog, api.KindModel, name)
		if model == nil {
			return nil, fmt.Errorf("--models: the files declare no model %q%s", name, textx.Suggest(name, known))
		}
		if slices.ContainsFunc(designs, func(other *design) bool { return other.model == model }) {
			return nil, fmt.Errorf("--models names %s twice", model.Ref())
		}
		designs = append(designs, d.onModel(model))
	}
	return designs, nil
}

// onModel moves every agent to a Model. A model id of its own would name another model, so that goes.
// Judges name their Models themselves, and stay.
func (d *design) onModel(model *api.Model) *design {
	moved := *d
	moved.model, moved.catalog = model, maps.Clone(d.catalog)
	for ref, obj := range d.catalog {
		if api.TuningOf(obj) == nil {
			continue
		}
		obj = obj.Copy()
		api.TuningOf(obj).Model = ""
		if a, ok := obj.(*api.Agent); ok {
			a.Spec.ModelRef = model.Name
		}
		moved.catalog[ref] = obj
	}
	return &moved
}

// byEval groups reports by their Eval, and keeps their order.
func byEval(reports []*eval.Report) (groups [][]*eval.Report) {
	for _, r := range reports {
		i := slices.IndexFunc(groups, func(group []*eval.Report) bool { return group[0].Name == r.Name })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}

// modelCaseTable has a column for each Model.
func modelCaseTable(reports []*eval.Report, repeated bool) *output.Table {
	groups, header := byEval(reports), []string{"EVAL", "CASE"}
	for _, r := range groups[0] {
		header = append(header, r.Model)
	}
	t := output.NewTable(header...)
	for _, group := range groups {
		furthest := slices.MaxFunc(group, func(a, b *eval.Report) int { return len(a.Cases) - len(b.Cases) })
		for i, c := range furthest.Cases {
			row := []string{furthest.Name, c.Name}
			for _, r := range group {
				cell := ""
				if i < len(r.Cases) {
					cell = caseScore(r.Cases[i], repeated)
				}
				row = append(row, cell)
			}
			t.Add(row...)
		}
	}
	return t
}

// modelTable sets the Models of each eval against each other. Part of an eval would make a model seem cheap, so it is not shown.
func modelTable(reports []*eval.Report) *output.Table {
	t := output.NewTable("EVAL", "MODEL", "RESULT", "PASSED", "RATE", "NEEDS", "INTERVAL", "TOKENS", "TIME", "COST")
	for _, r := range slices.Concat(byEval(reports)...) {
		if r.Error != "" {
			t.Add(r.Name, r.Model, "no verdict")
			continue
		}
		cost := ""
		if r.Spent.Cost != nil {
			cost = strconv.FormatFloat(*r.Spent.Cost, 'f', 6, 64)
		}
		took := api.Duration(r.Spent.Seconds * float64(time.Second))
		t.Add(r.Name, r.Model, passOrFail(r.OK), fmt.Sprintf("%d/%d", r.Passed, r.Total), fmt.Sprintf("%.4g%%", 100*r.PassRate),
			fmt.Sprintf("%.4g%%", 100*r.MinPassRate), interval(r.Score), fmt.Sprint(r.Spent.Usage.Total()), latency(took), cost)
	}
	return t
}
