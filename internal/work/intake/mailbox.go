package intake

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"

	"leather/internal/work/intake/poll"
	"leather/store"
)

const (
	// headerBatch is how many messages' headers are asked for at once, and how many of a baseline one transaction stores.
	headerBatch = 500
	// reconnectPause is the first pause after a connection is lost or cannot be made. A refused login waits for the interval.
	reconnectPause = 2 * time.Second
)

// mailCursor is how far a worker has come in a mailbox. It is stored together with each item.
//
// It only spares work. When the epoch changes it starts again from nothing,
// and the seen keys keep a message from being taken twice.
type mailCursor struct {
	Epoch string   `json:"epoch"`
	Last  imap.UID `json:"last"`
	// Baseline is the newest message that the first poll passes over. What comes while that poll lasts is queued, even after a kill.
	Baseline imap.UID `json:"baseline,omitempty"`
	// LeftOut are the messages up to Last that could not be taken. Each poll tries them again.
	LeftOut []imap.UID `json:"leftOut,omitempty"`
	// Unmarked are stored, and have yet to be marked as read.
	Unmarked []imap.UID `json:"unmarked,omitempty"`
}

// past returns the cursor once a message is dealt with.
func (c mailCursor) past(uid imap.UID) mailCursor {
	c.Last = max(c.Last, uid)
	c.LeftOut = slices.DeleteFunc(slices.Clone(c.LeftOut), func(other imap.UID) bool { return other == uid })
	return c
}

// mailbox is the source of a Worker with imap.
type mailbox struct {
	poller *poller
	// conn is nil before the first poll, and after one that has failed.
	conn *poll.Mailbox
	// cursor and note belong to the current poll.
	cursor mailCursor
	note   string
}

func (m *mailbox) hints() <-chan struct{} {
	if m.conn == nil {
		return nil
	}
	return m.conn.Hints()
}

func (m *mailbox) close() {
	if m.conn != nil {
		m.conn.Close()
		m.conn = nil
	}
}

// poll stores each message that is new, and leaves the connection waiting for more.
func (m *mailbox) poll(ctx context.Context) (health PollHealth, pause time.Duration) {
	m.note = ""
	err := m.read(ctx)
	if err == nil {
		err = m.conn.Idle()
	}
	// While the store is out, polls follow quickly, and a server would take so many logins amiss.
	if err != nil && !errors.Is(err, store.ErrUnavailable) {
		m.close()
	}
	if _, unreachable := errors.AsType[*net.OpError](err); unreachable || errors.Is(err, poll.ErrDisconnected) {
		pause = min(reconnectPause, m.poller.worker.Spec.Interval.Std())
	}
	return PollHealth{Err: err, Note: m.note}, pause
}

func (m *mailbox) read(ctx context.Context) error {
	uids, err := m.open(ctx)
	if err != nil {
		return err
	}
	if err := m.markSeen(); err != nil {
		return err
	}
	firstNew, _ := slices.BinarySearch(uids, m.cursor.Baseline+1)
	if err := m.passOver(ctx, uids[:firstNew]); err != nil {
		return err
	}
	if err := m.takeAll(ctx, uids[firstNew:]); err != nil {
		return err
	}
	_, err = m.poller.save(ctx, &poll.Batch{}, saveOptions{cursor: &m.cursor})
	return err
}

// open connects if need be, reads the cursor, and returns the messages that have yet to be dealt with.
func (m *mailbox) open(ctx context.Context) (uids []imap.UID, err error) {
	if m.conn == nil {
		m.conn, err = poll.DialMailbox(ctx, m.poller.worker, m.poller.secrets)
		if err != nil {
			return nil, err
		}
	}
	epoch, err := m.conn.Select()
	if err != nil {
		return nil, err
	}
	mark, err := m.poller.mark(ctx)
	if err != nil {
		return nil, err
	}
	m.cursor = mailCursor{Epoch: epoch}
	resumes := mark.Mailbox != nil && mark.Mailbox.Epoch == epoch
	if resumes {
		m.cursor = *mark.Mailbox
	}
	uids, err = m.conn.UIDs(m.cursor.Last, m.cursor.LeftOut)
	if err != nil {
		return nil, err
	}
	m.cursor.LeftOut = slices.DeleteFunc(m.cursor.LeftOut, func(uid imap.UID) bool { return !slices.Contains(uids, uid) })
	if resumes {
		return uids, nil
	}
	baselineIsOpen := !mark.Polled || mark.Mailbox != nil && mark.Mailbox.Last < mark.Mailbox.Baseline
	if m.poller.worker.Spec.Baseline && baselineIsOpen && len(uids) > 0 {
		m.cursor.Baseline = slices.Max(uids)
	}
	_, err = m.poller.save(ctx, &poll.Batch{}, saveOptions{first: true, cursor: &m.cursor})
	return uids, err
}

// passOver marks the messages of a baseline as seen, without downloading them.
func (m *mailbox) passOver(ctx context.Context, uids []imap.UID) error {
	for chunk := range slices.Chunk(uids, headerBatch) {
		messages, err := m.conn.Messages(chunk)
		if err != nil {
			return err
		}
		var batch poll.Batch
		for _, message := range messages {
			batch.Items = append(batch.Items, message.Skipped())
		}
		m.cursor = m.cursor.past(slices.Max(chunk))
		if _, err := m.poller.save(ctx, &batch, saveOptions{silent: true, cursor: &m.cursor}); err != nil {
			return err
		}
	}
	m.cursor = m.cursor.past(m.cursor.Baseline)
	return nil
}

// takeAll takes the messages in order, until the queue is full.
func (m *mailbox) takeAll(ctx context.Context, uids []imap.UID) error {
	for chunk := range slices.Chunk(uids, headerBatch) {
		messages, err := m.conn.Messages(chunk)
		if err != nil {
			return err
		}
		for _, message := range messages {
			full, err := m.take(ctx, message)
			if full || err != nil {
				return err
			}
		}
	}
	return nil
}

// take stores a message if it is new, one to a transaction since they can be large.
func (m *mailbox) take(ctx context.Context, message poll.Message) (full bool, err error) {
	p, next := m.poller, m.cursor.past(message.UID)
	_, inBaseline, err := p.store.Read(ctx).Seen(p.worker.Ref().String(), message.Skipped().Key)
	if err != nil || inBaseline {
		m.cursor = next
		return false, err
	}
	item, err := m.conn.Download(message)
	if errors.Is(err, poll.ErrLeftOut) {
		next.LeftOut = append(next.LeftOut, message.UID)
		m.cursor, m.note = next, err.Error()
		if len(next.LeftOut) > 1 {
			m.note += fmt.Sprintf("; %d messages are left out in all", len(next.LeftOut))
		}
		return false, nil
	}
	if err != nil {
		return false, err
	}
	_, taken, err := p.store.Read(ctx).Seen(p.worker.Ref().String(), item.Key)
	if err != nil || taken {
		m.cursor = next
		return false, err
	}
	if p.worker.Spec.IMAP.MarkSeen {
		next.Unmarked = []imap.UID{message.UID}
	}
	result, err := p.save(ctx, &poll.Batch{Items: []poll.Item{item}}, saveOptions{cursor: &next})
	if err != nil || result.full != "" {
		m.note = result.full
		return true, err
	}
	m.cursor = next
	return false, m.markSeen()
}

func (m *mailbox) markSeen() error {
	unmarked := m.cursor.Unmarked
	m.cursor.Unmarked = nil
	if len(unmarked) == 0 || !m.poller.worker.Spec.IMAP.MarkSeen {
		return nil
	}
	return m.conn.MarkSeen(unmarked)
}
