package models

import (
	"time"

	"leather/llm"
)

// visibleTo returns the call's request without the pictures that a deployment cannot see, or an [*llm.BlindError].
// Some servers drop a picture without a word, and the model then makes up what is in it.
func (c *call) visibleTo(d *deployment) (llm.Request, error) {
	if !d.info.capabilities().Blind() {
		return c.req, nil
	}
	return c.req.ForBlind(d.model.name)
}

// recordBlind keeps the news that a server has refused a picture, so that it is sent no other for a while.
func (p *Pool) recordBlind(d *deployment) {
	p.update(func() {
		d.info.refusals.noImages = true
		d.info.refusals.at = time.Now()
	})
}
