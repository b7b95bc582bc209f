package poll

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
)

// UIDs returns, in order, those of the messages after last, and those among also that still exist.
func (m *Mailbox) UIDs(last imap.UID, also []imap.UID) (uids []imap.UID, err error) {
	wanted := imap.UIDSetNum(also...)
	wanted.AddRange(last+1, 0)
	err = m.do("list the messages", func() error {
		found, err := m.client.UIDSearch(&imap.SearchCriteria{UID: []imap.UIDSet{wanted}}, nil).Wait()
		if err == nil {
			uids = found.AllUIDs()
		}
		return err
	})
	// An open range always holds the newest message, even if that comes before the range's start.
	uids = slices.DeleteFunc(uids, func(uid imap.UID) bool { return uid <= last && !slices.Contains(also, uid) })
	slices.Sort(uids)
	return uids, err
}

// Messages returns, in order, those of the messages that still exist.
func (m *Mailbox) Messages(uids []imap.UID) (messages []Message, err error) {
	header := &imap.FetchItemBodySection{Specifier: imap.PartSpecifierHeader, HeaderFields: identifyingFields, Peek: true}
	options := &imap.FetchOptions{UID: true, RFC822Size: true, BodySection: []*imap.FetchItemBodySection{header}}
	fetched, err := m.fetch(imap.UIDSetNum(uids...), options)
	for _, f := range fetched {
		messages = append(messages, newMessage(f.UID, f.RFC822Size, section(f)))
	}
	slices.SortFunc(messages, func(a, b Message) int { return cmp.Compare(a.UID, b.UID) })
	return messages, m.explain("read the headers", err)
}

// Download returns a message as an item, and changes no flag.
func (m *Mailbox) Download(message Message) (Item, error) {
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB, and %w", message, maxFileBytes>>20, ErrLeftOut)
	if message.size > maxFileBytes {
		return Item{}, tooLarge
	}
	// Some servers only estimate the size.
	body := &imap.FetchItemBodySection{Peek: true, Partial: &imap.SectionPartial{Size: maxFileBytes + 1}}
	options := &imap.FetchOptions{UID: true, BodySection: []*imap.FetchItemBodySection{body}}
	fetched, err := m.fetch(imap.UIDSetNum(message.UID), options)
	if refusal, ok := errors.AsType[*imap.Error](err); ok {
		return Item{}, fmt.Errorf("%s %w, as the server answers: %s", message, ErrLeftOut, refusal.Text)
	}
	switch {
	case err != nil:
		return Item{}, m.explain("read "+message.String(), err)
	case len(fetched) == 0 || len(section(fetched[0])) == 0:
		return Item{}, fmt.Errorf("%s came back empty, and %w", message, ErrLeftOut)
	case len(section(fetched[0])) > maxFileBytes:
		return Item{}, tooLarge
	}
	return message.item(section(fetched[0]), m.spec.Mailbox), nil
}

func (m *Mailbox) fetch(uids imap.UIDSet, options *imap.FetchOptions) (fetched []*imapclient.FetchMessageBuffer, err error) {
	err = m.within(downloadTimeout, func() (err error) {
		fetched, err = m.client.Fetch(uids, options).Collect()
		return err
	})
	return fetched, err
}

// section returns the one part of a message that was asked for.
func section(fetched *imapclient.FetchMessageBuffer) []byte {
	if len(fetched.BodySection) == 0 {
		return nil
	}
	return fetched.BodySection[0].Bytes
}

// MarkSeen marks messages as read.
func (m *Mailbox) MarkSeen(uids []imap.UID) error {
	seen := &imap.StoreFlags{Op: imap.StoreFlagsAdd, Silent: true, Flags: []imap.Flag{imap.FlagSeen}}
	return m.do("mark a message as read", func() error { return m.client.Store(imap.UIDSetNum(uids...), seen, nil).Close() })
}
