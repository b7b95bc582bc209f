package llm

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
)

// An option is a part of a request that the task can do without, or that has another form.
type option struct {
	// named matches a refusal that blames the option.
	named *regexp.Regexp
}

func newOption(named string) *option { return &option{regexp.MustCompile(`(?is)` + named)} }

// The options that more than one API has.
var (
	temperature  = newOption(`temperature`)
	topP         = newOption(`top_p`)
	outputFormat = newOption(`\bformat\b|response_format|output_format|json[_ ]?(schema|object|mode)|grammar|structured output`)
)

// A choice is an option with one value, for one model id. A server may refuse one value and take another.
type choice struct {
	model  string
	option *option
	value  string
}

// A negotiator learns from a server's refusals which options its models do not take.
type negotiator struct {
	refused sync.Map // holds each refused choice
}

// A negotiation says which options one request may use.
type negotiation struct {
	model   string
	known   *sync.Map
	blamed  []choice // by refusals of this request
	current []choice // in the request as it was last built
}

// try reports whether the request may use an option with a value, and if so notes that it does.
// Of the options that a refusal names, the one that was tried first takes the blame.
func (n *negotiation) try(o *option, value string) bool {
	c := choice{n.model, o, value}
	_, refused := n.known.Load(c)
	if refused || slices.Contains(n.blamed, c) {
		return false
	}
	n.current = append(n.current, c)
	return true
}

// first returns the first of the values that the request may use, or "".
func (n *negotiation) first(o *option, values ...string) string {
	for _, value := range values {
		if n.try(o, value) {
			return value
		}
	}
	return ""
}

// sampling returns those of a request's sampling fields that it may use.
func (n *negotiation) sampling(req Request) (temp, nucleus *float64) {
	if req.TopP != nil && n.try(topP, fmt.Sprint(*req.TopP)) {
		nucleus = req.TopP
	}
	if req.Temperature != nil && n.try(temperature, fmt.Sprint(*req.Temperature)) {
		temp = req.Temperature
	}
	return temp, nucleus
}

// blame gives up the option that err names, and reports whether there was one.
func (n *negotiation) blame(err error) bool {
	r, refused := errors.AsType[*refusal](err)
	_, overflowed := errors.AsType[*OverflowError](err)
	if !refused || overflowed || r.status != http.StatusBadRequest && r.status != http.StatusUnprocessableEntity {
		return false
	}
	text := fmt.Sprint(r.Code, " ", r.Param, " ", r.Message)
	for _, c := range n.current {
		if c.option.named.MatchString(text) {
			n.blamed = append(n.blamed, c)
			n.current = nil
			return true
		}
	}
	return false
}

// negotiate calls send until the server takes the request, or refuses something that is no option.
// What was given up is remembered only if that helped, as a refusal may name a field in passing.
func (n *negotiator) negotiate(model string, send func(*negotiation) (*Reply, error)) (*Reply, error) {
	t := &negotiation{model: model, known: &n.refused}
	for {
		reply, err := send(t)
		if err == nil {
			for _, c := range t.blamed {
				n.refused.Store(c, true)
			}
			return reply.checked()
		}
		again := t.blame(err)
		if !again {
			return nil, err
		}
	}
}
