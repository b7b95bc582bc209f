package store

// Ticket holds, or waits for, one slot of a semaphore that all nodes share.
type Ticket struct {
	ID, Semaphore string
	// Holder is a node's incarnation, with which the ticket ends.
	Holder string
	// Priority orders those that wait, highest first. Equals go by arrival.
	Priority int
	// Slots is how many tickets the semaphore grants at once. The newest ticket's figure holds.
	Slots int
}

// Topic returns the topic that is woken when the ticket is granted.
func (t Ticket) Topic() Topic { return Topic("ticket:" + t.ID) }

// addTicket stores a ticket, unless it is stored already, and reports whether it has a slot.
func (tx *txn) addTicket(t Ticket) (granted bool, err error) {
	err = tx.exec(`INSERT INTO tickets (id, line, holder, priority, places, granted) VALUES (?,?,?,?,?,FALSE)
		ON CONFLICT DO NOTHING`, t.ID, t.Semaphore, t.Holder, t.Priority, t.Slots)
	if err != nil {
		return false, err
	}
	if err := tx.grant(t.Semaphore); err != nil {
		return false, err
	}
	return tx.Granted(t)
}

// Granted reports whether a ticket has its slot. The error is [ErrNotFound] if it has ended.
func (r Reader) Granted(t Ticket) (granted bool, err error) {
	err = r.scan(`SELECT granted FROM tickets WHERE id = ?`, []any{t.ID}, &granted)
	return granted, err
}

// removeTicket deletes a ticket, and passes its slot on. One that is already gone is no error.
func (tx *txn) removeTicket(t Ticket) error {
	if err := tx.exec(`DELETE FROM tickets WHERE id = ?`, t.ID); err != nil {
		return err
	}
	return tx.grant(t.Semaphore)
}

// grant fills a semaphore's free slots.
func (tx *txn) grant(semaphore string) error {
	next, err := values[string](tx.Reader, `SELECT id FROM (SELECT id, granted,
		row_number() OVER (ORDER BY granted DESC, priority DESC, seq) AS place, first_value(places) OVER (ORDER BY seq DESC) AS room
		FROM tickets WHERE line = ?) AS ranked WHERE place <= room AND NOT granted`, semaphore)
	if err != nil {
		return err
	}
	for _, id := range next {
		tx.touch(Ticket{ID: id}.Topic())
		if err := tx.exec(`UPDATE tickets SET granted = TRUE WHERE id = ?`, id); err != nil {
			return err
		}
	}
	return nil
}

func (tx *txn) reclaimTickets() error {
	columns := func(t *Ticket) []any { return []any{&t.ID, &t.Semaphore} }
	orphans, err := list(tx.Reader, columns, `SELECT id, line FROM tickets WHERE `+holderGone)
	if err != nil {
		return err
	}
	for _, t := range orphans {
		if err := tx.removeTicket(*t); err != nil {
			return err
		}
	}
	return nil
}
