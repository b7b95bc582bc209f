package eval

import (
	"math"

	"leather/api"
)

// Report is how one Eval went, over one or more runs of each case.
type Report struct {
	Name        string  `json:"name"`
	Agent       string  `json:"agent,omitempty"`
	Curing      string  `json:"curing,omitempty"`
	MinPassRate float64 `json:"minPassRate"`
	// OK says that there is a verdict, and that it is a pass.
	OK bool `json:"ok"`
	// Error is why there is no verdict.
	Error string `json:"error,omitempty"`
	// Model is set, with Spent, if every agent was moved to that Model.
	Model string `json:"model,omitempty"`
	Spent *Spent `json:"spent,omitempty"`
	Design
	Against    *Design     `json:"against,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
}

// Title tells the reports of one Eval on several Models apart.
func (r *Report) Title() string {
	if r.Model == "" {
		return r.Name
	}
	return r.Name + "@" + r.Model
}

// Design is how one revision of the agent did.
type Design struct {
	Revision string `json:"revision"`
	Score
	Cases []*CaseReport `json:"cases"`
}

// CaseReport is the runs of one case.
type CaseReport struct {
	Name string `json:"name"`
	Score
	Runs []api.CaseResult `json:"runs"`
}

// Score counts runs.
type Score struct {
	Passed   int     `json:"passed"`
	Total    int     `json:"total"`
	PassRate float64 `json:"passRate"`
	// Interval is the 95% Wilson score interval of PassRate.
	Interval [2]float64 `json:"interval"`
	Tokens   int64      `json:"tokens"`
	Seconds  float64    `json:"seconds"`
}

// Add counts a run. The runs of a case come one after another.
func (d *Design) Add(result api.CaseResult, seconds float64) {
	if len(d.Cases) == 0 || d.Cases[len(d.Cases)-1].Name != result.Name {
		d.Cases = append(d.Cases, &CaseReport{Name: result.Name})
	}
	c := d.Cases[len(d.Cases)-1]
	c.Runs = append(c.Runs, result)
	c.add(result, seconds)
	d.add(result, seconds)
}

func (s *Score) add(result api.CaseResult, seconds float64) {
	s.Total++
	if result.Passed {
		s.Passed++
	}
	s.Tokens += result.Tokens
	s.Seconds += seconds
	s.PassRate = float64(s.Passed) / float64(s.Total)
	s.Interval = Wilson(s.Passed, s.Total)
}

// Wilson returns the 95% Wilson score interval of count out of total, or zeros if the total is 0.
func Wilson(count, total int) [2]float64 {
	if total == 0 {
		return [2]float64{}
	}
	const z = 1.959964
	n := float64(total)
	p := float64(count) / n
	centre := p + z*z/(2*n)
	reach := z * math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	scale := 1 + z*z/n
	bound := func(x float64) float64 { return math.Abs(math.Round(x/scale*1e4) / 1e4) } // Abs, against -0
	return [2]float64{bound(centre - reach), bound(centre + reach)}
}

// FirstFailure returns the first run that did not pass, or nil.
func (c *CaseReport) FirstFailure() *api.CaseResult {
	for i := range c.Runs {
		if !c.Runs[i].Passed {
			return &c.Runs[i]
		}
	}
	return nil
}

// Comparison counts the cases on which one design passed more often than another, less often, and as often.
type Comparison struct {
	Better int `json:"better"`
	Worse  int `json:"worse"`
	Same   int `json:"same"`
	// P is the chance of so uneven a split between equal designs: a two-sided exact sign test.
	P float64 `json:"p"`
}

// Compare pairs two designs that have run the same cases equally often.
func Compare(d, against *Design) *Comparison {
	c := new(Comparison)
	for i, one := range d.Cases {
		switch other := against.Cases[i]; {
		case one.Passed > other.Passed:
			c.Better++
		case one.Passed < other.Passed:
			c.Worse++
		default:
			c.Same++
		}
	}
	// In logarithms, as 2 to the power of the cases soon overflows.
	n := float64(c.Better + c.Worse)
	term := -n * math.Ln2
	for k := range min(c.Better, c.Worse) + 1 {
		c.P += 2 * math.Exp(term)
		term += math.Log((n - float64(k)) / float64(k+1))
	}
	c.P = min(c.P, 1)
	return c
}
