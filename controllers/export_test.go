package controllers

import "time"

// SetSourceClock replaces the clock by which a removal or a fault in a watched directory has lasted.
func (o *Options) SetSourceClock(now func() time.Time) { o.sourceClock = now }
