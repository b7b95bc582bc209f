package store

import "slices"

// A line holds the items of one key, or of one batch, in the order of their arrival. Its first item is ready, held, leased or
// parked, or waits to be sorted again. The others are behind it. Whatever takes an item out of a line must advance that line.

const inLine = `line <> '' AND line = ?`

// advance gives each line that has lost its first item a new one, which is then sorted again.
func (tx *txn) advance(lines ...string) error {
	slices.Sort(lines)
	for _, line := range slices.Compact(lines) {
		if line == "" {
			continue
		}
		err := tx.exec(`UPDATE items SET state = 0
			WHERE seq = (SELECT seq FROM items WHERE `+inLine+` AND `+isBehind+` ORDER BY seq LIMIT 1)
			AND NOT EXISTS (SELECT 1 FROM items WHERE `+inLine+` AND `+isFirst+`)`, line, line)
		if err != nil {
			return err
		}
	}
	return nil
}

// advanceAfter runs a statement on items, and advances their lines.
func (tx *txn) advanceAfter(statement string, args ...any) (changed int, err error) {
	lines, err := values[string](tx.Reader, statement+` RETURNING line`, args...)
	if err != nil {
		return 0, err
	}
	return len(lines), tx.advance(lines...)
}

func linesOf(items []*Item) (lines []string) {
	for _, it := range items {
		if it.line != "" {
			lines = append(lines, it.line)
		}
	}
	return lines
}

// leaveLines takes items out of their lines, and leaves them in their queues.
func (tx *txn) leaveLines(items ...*Item) error {
	lines := linesOf(items)
	for _, it := range items {
		it.line = ""
		if err := tx.exec(`UPDATE items SET line = '' WHERE seq = ? AND id = ?`, it.seq, it.ID); err != nil {
			return err
		}
	}
	return tx.advance(lines...)
}
