package api

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// MaxBatch is the most items that one run takes.
	MaxBatch = 10_000
	// DebounceLimit is how many times its debounce a key can be put off in all.
	DebounceLimit = 10
)

// FlowControl says which of a curing's items run, when, and how many together.
type FlowControl struct {
	Key       string   `json:"key,omitempty" doc:"A template over input, item and vars. Items of one key run one at a time, in order."`
	Dedupe    Duration `json:"dedupe,omitempty" doc:"Drop an item whose key was accepted within this time."`
	Debounce  Duration `json:"debounce,omitempty" doc:"Wait until the key has been quiet this long, or ten times as long in all, and run its newest item."`
	Supersede bool     `json:"supersede,omitempty" doc:"A newer item cancels the older one of its key, whether that waits, runs or is parked."`
	Batch     *Batch   `json:"batch,omitempty" doc:"Run once on many items. With key and no dedupe, each key has batches of its own."`
	Rate      string   `json:"rate,omitempty" doc:"The most runs that start within a time, such as 10/m, 100/h, 5/d or 3/10m. The rest wait."`
}

// Batch says when the items that wait are run together. Whatever comes first starts the run.
type Batch struct {
	Size     int      `json:"size,omitempty" doc:"Run as soon as this many items wait, and on no more than that."`
	Wait     Duration `json:"wait,omitempty" doc:"Run once the oldest item has waited this long."`
	Schedule string   `json:"schedule,omitempty" doc:"Run at these times, written as a Lifecycle's schedule, if any item waits."`
	TimeZone string   `json:"timeZone,omitempty" doc:"The schedule's zone, such as Europe/Berlin. Default: the server's."`
}

// Dropped counts the items that flow control has dropped.
type Dropped struct {
	Deduplicated int64 `json:"deduplicated,omitempty" doc:"Items whose key had been accepted already."`
	Debounced    int64 `json:"debounced,omitempty" doc:"Items that a newer one replaced before their key was quiet."`
	Superseded   int64 `json:"superseded,omitempty" doc:"Items that a newer one cancelled."`
}

// Rate is the most runs that start within any stretch of time of one length. The zero Rate is no limit.
type Rate struct {
	Runs int
	Per  time.Duration
}

var rateUnits = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}

// ParseRate reads a rate such as 10/m or 3/10m. An empty text is no limit.
func ParseRate(text string) (Rate, error) {
	if text == "" {
		return Rate{}, nil
	}
	count, unit, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "/")
	runs, err := strconv.Atoi(count)
	per, isUnit := rateUnits[unit]
	if err == nil && !isUnit {
		per, err = time.ParseDuration(unit)
	}
	if err != nil || runs < 1 || per <= 0 {
		return Rate{}, fmt.Errorf("%q is not a rate such as 10/s, 10/m, 100/h, 5/d or 3/10m", text)
	}
	return Rate{Runs: runs, Per: per}, nil
}

// Sorts reports whether the items of the curing's queue are put in lines, which no other consumer could keep to.
func (f *FlowControl) Sorts() bool { return f.Key != "" || f.Batch != nil }

// CheckAlone fails if a curing sorts its items, and another resource than own takes from the same queues.
func (s *CuringSpec) CheckAlone(own Ref, cat Catalog) error {
	if !s.Sorts() {
		return nil
	}
	in := s.reads()
	for _, obj := range slices.Concat(cat.List(KindCuring), cat.List(KindLifecycle)) {
		other := Reads(obj)
		if obj.Ref() != own && !IsSuspended(obj) && (in.Takes(other.String()) || other.Takes(in.String())) {
			return fmt.Errorf("%s takes items of %s too, and would not keep to this key or batch; give each a queue of its own",
				obj.Ref(), in)
		}
	}
	return nil
}

// checkQueue finds what would keep the flow control from working on its queue.
func (s *CuringSpec) checkQueue(c *checker, cat Catalog) {
	path := "spec.key"
	if s.Key == "" {
		path = "spec.batch"
	}
	if err := s.CheckAlone(c.ref, cat); err != nil {
		c.fail(path, "%v", err)
	}
	if s.Batch == nil || s.Batch.Wait != 0 || s.Batch.Schedule != "" {
		return
	}
	if q := QueueLimits(cat, s.Queue); q != nil && q.Spec.MaxDepth > 0 && q.Spec.MaxDepth < s.Batch.Size {
		c.fail("spec.batch.size", "is never reached, as %s holds at most %d items; lower it, or add a wait", q.Ref(), q.Spec.MaxDepth)
	}
}

func (f *FlowControl) checkFlow(c *checker, collectSize int) {
	if _, err := ParseRate(f.Rate); err != nil {
		c.fail("spec.rate", "%v", err)
	}
	byKey := []use{{"dedupe", f.Dedupe != 0}, {"debounce", f.Debounce != 0}, {"supersede", f.Supersede}}
	if collectSize > 1 {
		const why = "collectSize, which makes groups of its own; use it in the stage before or after"
		c.refused(why, append(byKey, use{"key", f.Key != ""}, use{"batch", f.Batch != nil})...)
		return
	}
	for _, field := range byKey {
		if field.set && f.Key == "" {
			c.fail("spec."+field.key, `needs a key, such as "{{input.id}}", or plain text to treat all items as one`)
		}
	}
	if f.Dedupe != 0 {
		c.refused("dedupe, which keeps the first item of a key where debounce keeps the last", use{"debounce", f.Debounce != 0})
	}
	if f.Batch != nil {
		c.refused("batch, as it leaves one item of a key; batch.wait gathers a burst", use{"debounce", f.Debounce != 0})
		c.refused("batch, as one item would cancel the work on many", use{"supersede", f.Supersede})
		f.Batch.check(c)
	}
}

func (b *Batch) check(c *checker) {
	if b.Size == 0 && b.Wait == 0 && b.Schedule == "" {
		c.fail("spec.batch", "needs a size, a wait or a schedule")
	}
	if b.Size > MaxBatch {
		c.fail("spec.batch.size", "must be at most %d", MaxBatch)
	}
	if strings.EqualFold(strings.TrimSpace(b.Schedule), "once") {
		c.fail("spec.batch.schedule", `must repeat, such as "0 7 * * *" or "@every 1h"`)
	}
	if b.Schedule == "" {
		c.unused("spec.batch", "no schedule", use{"timeZone", b.TimeZone != ""})
	}
}

// refused fails each field of the spec that is set beside another that rules it out.
func (c *checker) refused(beside string, fields ...use) {
	for _, f := range fields {
		if f.set {
			c.fail("spec."+f.key, "cannot be set together with %s", beside)
		}
	}
}

func (f *FlowControl) flowExpressions() []Expression {
	key := Expression{Path: "spec.key", Language: Template, Text: f.Key, Variables: ItemScope()}
	if f.Batch == nil {
		return []Expression{key}
	}
	return []Expression{
		key,
		{Path: "spec.batch.timeZone", Language: TimeZoneName, Text: f.Batch.TimeZone},
		{Path: "spec.batch.schedule", Language: CronSchedule, Text: f.Batch.Schedule, TimeZone: f.Batch.TimeZone},
	}
}
