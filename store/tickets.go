package store

import "errors"

// Ticket has, or waits for, one of the places of a line that all nodes share.
type Ticket struct {
	ID, Line string
	// Holder is a node's incarnation, with which the ticket ends.
	Holder string
	// Priority orders those that wait, highest first. Equals go by arrival.
	Priority int
	// Places is how many tickets the line grants at once. The newest ticket's figure holds.
	Places int
}

// Topic returns the topic that is woken when the ticket is granted.
func (t Ticket) Topic() Topic { return Topic("ticket:" + t.ID) }

// addTicket joins a line, unless the ticket is in it already, and reports whether it has a place.
func (tx *txn) addTicket(t Ticket) (granted bool, err error) {
	if err := errors.Join(tx.exec(`INSERT INTO tickets (id, line, holder, priority, places, granted) VALUES (?,?,?,?,?,FALSE) ON CONFLICT DO NOTHING`,
		t.ID, t.Line, t.Holder, t.Priority, t.Places), tx.grant(t.Line)); err != nil {
		return false, err
	}
	return tx.Granted(t)
}

// Granted reports whether a ticket has its place. The error is [ErrNotFound] if it has ended.
func (r Reader) Granted(t Ticket) (granted bool, err error) {
	err = r.scan(`SELECT granted FROM tickets WHERE id = ?`, []any{t.ID}, &granted)
	return granted, err
}

// removeTicket leaves a line, and passes the place on. One that is already gone is no error.
func (tx *txn) removeTicket(t Ticket) error {
	return errors.Join(tx.exec(`DELETE FROM tickets WHERE id = ?`, t.ID), tx.grant(t.Line))
}

// grant fills a line's free places.
func (tx *txn) grant(line string) error {
	next, err := values[string](tx.Reader, `SELECT id FROM (SELECT id, granted,
		row_number() OVER (ORDER BY granted DESC, priority DESC, seq) AS place, first_value(places) OVER (ORDER BY seq DESC) AS room
		FROM tickets WHERE line = ?) AS ranked WHERE place <= room AND NOT granted`, line)
	for _, id := range next {
		tx.touch(Ticket{ID: id}.Topic())
		err = errors.Join(err, tx.exec(`UPDATE tickets SET granted = TRUE WHERE id = ?`, id))
	}
	return err
}

func (tx *txn) reclaimTickets() error {
	gone, err := list(tx.Reader, func(t *Ticket) []any { return []any{&t.ID, &t.Line} }, `SELECT id, line FROM tickets WHERE `+holderGone)
	for _, t := range gone {
		err = errors.Join(err, tx.removeTicket(*t))
	}
	return err
}
