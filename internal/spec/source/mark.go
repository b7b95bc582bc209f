package source

import (
	"leather/internal/spec/plan"
	"leather/store"
)

// A mark stands for the stored resources at one time. While they are as they were when a
// whole plan last found nothing to do, a rescan needs no other, which would hold up every write.
// The version alone cannot tell, since counters in status raise it all day. The zero mark matches nothing.
type mark struct {
	version int64
	digest  string
}

// read returns the store's mark, which costs little if nothing has been written since m.
func (m mark) read(r store.Reader) (now mark, err error) {
	if now.version, err = r.ResourceVersion(); err != nil || m.digest != "" && now.version == m.version {
		return m, err
	}
	now.digest, err = r.SpecDigest()
	return now, err
}

// after returns what replaces m once a plan has been applied. now is from before it, or zero if the sync was not thorough.
func (m mark) after(now mark, req plan.Request, p *plan.Plan) mark {
	switch {
	case p.Writes(), req.Subset && len(req.Objects) > 0, req.Others != nil:
		return mark{} // the store or the files have moved, or other sources had a say
	case req.Subset && now.digest == "":
		return m
	}
	return now
}
