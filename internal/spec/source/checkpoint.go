package source

import (
	"leather/internal/spec/plan"
	"leather/store"
)

// A checkpoint identifies the stored resources at one time. While they are as they were when a whole plan last
// found nothing to do, a rescan can skip planning, which would hold up every write. The version alone is not
// enough, since the counters in statuses keep raising it. The zero checkpoint matches nothing.
type checkpoint struct {
	version int64
	digest  string
}

// read returns the store's checkpoint, which costs little if nothing has been written since c.
func (c checkpoint) read(r store.Reader) (now checkpoint, err error) {
	now.version, err = r.ResourceVersion()
	if err != nil || c.digest != "" && now.version == c.version {
		return c, err
	}
	now.digest, err = r.SpecDigest()
	return now, err
}

// after returns what replaces c once a plan has been applied. now is from before it, or zero if the sync was not thorough.
func (c checkpoint) after(now checkpoint, req plan.Request, p *plan.Plan) checkpoint {
	switch {
	case p.Writes(), req.Subset && len(req.Objects) > 0, req.Others != nil:
		return checkpoint{} // the store or the files have moved, or other sources had a say
	case req.Subset && now.digest == "":
		return c
	}
	return now
}
