package eval

import (
	"time"

	"leather/api"
)

// Spent is what the runs of an eval have taken of one Model, without their judges.
type Spent struct {
	Usage   api.Usage `json:"usage"`
	Seconds float64   `json:"seconds"`
	// Cost is nil if the Model has no prices.
	Cost *float64 `json:"cost,omitempty"`

	prices api.Prices
}

// NewSpent starts a count at a Model's prices.
func NewSpent(prices api.Prices) *Spent { return &Spent{prices: prices} }

// Add is a [Harness.OnRun].
func (s *Spent) Add(usage api.Usage, took time.Duration) {
	s.Usage.Add(usage)
	s.Seconds += took.Seconds()
	if s.prices != (api.Prices{}) {
		s.Cost = new(s.prices.Cost(s.Usage))
	}
}
