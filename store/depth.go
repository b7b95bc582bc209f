package store

import (
	"errors"
	"slices"
)

// depthBounds lets the writes of one transaction share what they have found out about the depth of queues.
type depthBounds struct {
	// added counts the items that the transaction has added to any queue.
	added int64
	// atStart holds, for each selector that has been asked about, its bound less what had been added by then.
	atStart map[Selector]int64
}

// Holds reports whether the selected queues have at least n items, waiting or at work.
func (r Reader) Holds(s Selector, n int) (bool, error) {
	if n <= 0 {
		return true, nil
	}
	atMost, err := r.depthBound(s)
	if err != nil || atMost < int64(n) {
		return false, err
	}
	condition, args := s.where()
	err = r.scan(`SELECT 1 FROM items WHERE `+condition+` LIMIT 1 OFFSET ?`, append(args, n-1), new(int))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// depthBound returns a number that the depth of the selected queues does not exceed.
// Counting takes as long as a queue is deep, but the index gives the span of its sequence numbers at once.
func (r Reader) depthBound(s Selector) (atMost int64, err error) {
	if r.depths != nil {
		if bound, known := r.depths.atStart[s]; known {
			return bound + r.depths.added, nil
		}
	}
	condition, args := s.where()
	from := ` FROM items WHERE ` + condition + ` AND state `
	spans, spanArgs := inEachWaitingState(`coalesce((SELECT seq`+from+`= %d ORDER BY seq DESC LIMIT 1) -
		(SELECT seq`+from+`= %d ORDER BY seq LIMIT 1) + 1, 0)`, ` + `, slices.Repeat(args, 2))
	err = r.scan(`SELECT `+spans+` + (SELECT count(*)`+from+`> 0)`, append(spanArgs, args...), &atMost)
	if err == nil && r.depths != nil {
		r.depths.atStart[s] = atMost - r.depths.added
	}
	return atMost, err
}
