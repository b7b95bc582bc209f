package store

import (
	"slices"
	"time"

	"leather/api"
)

// rateSlices is how many parts a rate's period is kept in. The runs of one part all count until the last of them expires.
const rateSlices = 100

// starts are the runs that have started within a rate's period, oldest first.
type starts []burst

// burst counts the runs that started between two close times.
type burst struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	Runs  int       `json:"runs"`
}

func rateKey(f Flow) string { return "rate/" + f.Owner.String() }

func (r Reader) recentStarts(f Flow) (recent starts, err error) {
	if f.Rate.Runs == 0 {
		return nil, nil
	}
	_, err = r.Mark(rateKey(f), &recent)
	// A time that is far ahead was stored by a wrong clock.
	return slices.DeleteFunc(recent, func(b burst) bool { return r.now.Sub(b.Last).Abs() >= f.Rate.Per }), err
}

// RateLifts returns when the rate of a flow lets the next run start, or the zero time if it does now.
func (r Reader) RateLifts(f Flow) (time.Time, error) {
	recent, err := r.recentStarts(f)
	return recent.lifts(f.Rate), err
}

// left returns how many more runs may start now.
func (s starts) left(rate api.Rate) int {
	left := rate.Runs
	for _, b := range s {
		left -= b.Runs
	}
	return max(left, 0)
}

// lifts returns when the next run may start, or the zero time if one may now.
func (s starts) lifts(rate api.Rate) (at time.Time) {
	for ; len(s) > 0 && s.left(rate) == 0; s = s[1:] {
		at = s[0].Last.Add(rate.Per)
	}
	return at
}

// countStarts spends the rate on the leases that begin a run, or take up one that had been given up.
func (tx *txn) countStarts(f Flow, recent starts, leases []*Lease) error {
	now := burst{First: tx.now, Last: tx.now}
	for _, lease := range leases {
		if !lease.Resumed || lease.Reopened {
			now.Runs++
		}
	}
	if f.Rate.Runs == 0 || now.Runs == 0 {
		return nil
	}
	if last := len(recent) - 1; last >= 0 && tx.now.Sub(recent[last].First).Abs() < f.Rate.Per/rateSlices {
		now.First = recent[last].First
		now.Runs += recent[last].Runs
		recent = recent[:last]
	}
	return tx.setMark(rateKey(f), append(recent, now))
}
