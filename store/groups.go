package store

import (
	"cmp"
	"slices"

	"leather/api"
)

// gatherBatch is the most items that one claim sets aside, so that a backlog does not hold up other writes.
const gatherBatch = 1000

func (w Want) groupColumn() string {
	switch {
	case w.Prefix != "":
		return "queue"
	case w.CollectBy == "correlation_id":
		return "correlation"
	case w.CollectBy == "curing_name":
		return "curing"
	}
	return "hide"
}

func (w Want) groupKey(it *Item) string {
	switch w.groupColumn() {
	case "queue":
		return it.Queue
	case "correlation":
		return it.Correlation
	case "curing":
		return it.Curing
	}
	return it.Hide
}

// nextGroup returns the group that the first item to meet the condition fills. Each item that
// fills none is set aside as gathered, so that no claim looks at it twice, however long the backlog.
func (tx *txn) nextGroup(w Want, condition string, args []any) ([]*Item, error) {
	for range gatherBatch {
		items, err := tx.items(condition+` ORDER BY seq LIMIT 1`+skipLocked, args...)
		if err != nil || len(items) == 0 {
			return nil, err
		}
		head := items[0]
		if head.Run != "" {
			return tx.triedTogether(w.Selector, head.Run)
		}
		group, err := tx.groupOf(w, head)
		if err != nil {
			return nil, err
		}
		if len(group) >= w.Collect {
			return group[:w.Collect], nil
		}
		if err := tx.exec(`UPDATE items SET state = -1 WHERE seq = ?`, head.seq); err != nil {
			return nil, err
		}
	}
	tx.touch(w.Topic()) // The consumer goes on in another transaction.
	return nil, nil
}

// groupOf returns an item and those gathered for its group, in arrival order. An item with no key is in no group.
func (tx *txn) groupOf(w Want, it *Item) ([]*Item, error) {
	key := w.groupKey(it)
	if key == "" {
		return nil, nil
	}
	group, err := tx.items(`queue = ? AND state = -1 AND `+w.groupColumn()+` = ?`, it.Queue, key)
	group = append(group, it)
	slices.SortFunc(group, func(a, b *Item) int { return cmp.Compare(a.seq, b.seq) })
	return group, err
}

// ungrouped is the condition for an item that waits, and has not been tried as part of a group.
const ungrouped = ` AND state <= 0 AND run = ''`

// Groups returns the oldest fan-in groups that are not full. Items with an empty key never fill one.
func (r Reader) Groups(w Want, limit int) ([]*api.Group, error) {
	condition, args := w.where()
	column := w.groupColumn()
	return list(r, func(g *api.Group) []any { return []any{&g.Key, &g.Size, timeColumn{&g.Since}} },
		`SELECT `+column+`, count(*), min(enqueued_at) FROM items WHERE `+condition+ungrouped+`
		GROUP BY `+column+` HAVING count(*) < ? OR `+column+` = '' ORDER BY min(enqueued_at) LIMIT ?`,
		append(args, w.Collect, limit)...)
}

// GroupItems returns the items of one of the [Reader.Groups], in arrival order.
func (r Reader) GroupItems(w Want, key string) ([]*Item, error) {
	queue := w.Queue
	if w.Prefix != "" {
		queue = key
	}
	// Each state is asked for by itself, as the gathered items have indexes of their own.
	inState := `SELECT seq FROM items WHERE queue = ? AND run = '' AND ` + w.groupColumn() + ` = ? AND state = `
	return r.items(`seq IN (`+inState+`-1 UNION ALL `+inState+`0) ORDER BY seq`, queue, key, queue, key)
}

// UpstreamQueues returns, for the key of each group that waits, the other queues that hold work from the same
// deliveries. That work may wait, run or be parked. Dead letters and what another fan-in has set aside do not count.
func (r Reader) UpstreamQueues(w Want) (map[string][]string, error) {
	// The name is a group's key for a member, and a queue for any other item.
	type row struct{ correlation, name string }
	columns := func(r *row) []any { return []any{&r.correlation, &r.name} }
	condition, args := w.where()
	fromMembers := ` FROM items WHERE ` + condition + ungrouped + ` AND correlation <> ''`
	members, err := list(r, columns, `SELECT DISTINCT correlation, `+w.groupColumn()+fromMembers, args...)
	if err != nil {
		return nil, err
	}
	others, err := list(r, columns, `SELECT DISTINCT correlation, queue FROM items
		WHERE state <> -1 AND correlation <> '' AND NOT `+isDead+` AND NOT (`+condition+`)`, args...)
	if err != nil {
		return nil, err
	}
	queues := map[string][]string{}
	for _, other := range others {
		queues[other.correlation] = append(queues[other.correlation], other.name)
	}
	upstream := map[string][]string{}
	for _, member := range members {
		upstream[member.name] = append(upstream[member.name], queues[member.correlation]...)
	}
	return upstream, nil
}
