package document

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-message/mail"
)

// maxReferences is how many earlier messages a thread names: its first, and its latest.
const maxReferences = 20

// Thread is what it takes to answer a mail. Its JSON form is stored.
type Thread struct {
	From    string `json:"from"`
	Subject string `json:"subject"`
	// ReplyTo is one bare address: the first in Reply-To, or else in From. It is empty if there is none.
	ReplyTo string `json:"replyTo"`
	// MessageID and References are in angle brackets.
	MessageID  string   `json:"messageId"`
	References []string `json:"references,omitempty"`
	// Automatic says that a program has sent the mail, and Evidence how that shows.
	Automatic bool   `json:"automatic"`
	Evidence  string `json:"evidence,omitempty"`
}

// ThreadOf returns the thread of a mail, and nil for any other file.
func ThreadOf(f File) *Thread {
	if TypeOf(f) != typeMail {
		return nil
	}
	header := mail.Header{Header: readHeader(f)}
	t := &Thread{From: headerText(header.Get("From")), Subject: headerText(header.Get("Subject"))}
	sender := firstAddress(header.Get("From"))
	t.ReplyTo = cmp.Or(firstAddress(header.Get("Reply-To")), sender)
	if ids := messageIDs(header.Get("Message-Id")); len(ids) > 0 {
		t.MessageID = ids[0]
	}
	t.References = messageIDs(cmp.Or(header.Get("References"), header.Get("In-Reply-To")))
	if excess := len(t.References) - maxReferences; excess > 0 {
		t.References = slices.Delete(t.References, 1, 1+excess)
	}
	t.Evidence = evidenceOfAProgram(header, sender, t.ReplyTo)
	t.Automatic = t.Evidence != ""
	return t
}

var (
	messageID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<[!-;=?-~]+>`) })
	bracketed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<[^<>\s]+@[^<>\s]+>`) })
)

// messageIDs leaves out an id that no line of a header could hold.
func messageIDs(value string) []string {
	const maxIDBytes = 900
	return slices.DeleteFunc(messageID().FindAllString(value, -1), func(id string) bool { return len(id) > maxIDBytes })
}

// firstAddress reads a header before it is decoded, so that no name can pass for an address.
func firstAddress(value string) string {
	list, err := mail.ParseAddressList(value)
	if err != nil {
		// Programs write names with bare commas, and in encodings of their own.
		list, err = mail.ParseAddressList(bracketed().FindString(value))
	}
	if err != nil || len(list) == 0 {
		return ""
	}
	return strings.Trim((&mail.Address{Address: list[0].Address}).String(), "<>")
}

// evidenceOfAProgram follows RFC 3834, and the habits of the programs that do not.
func evidenceOfAProgram(header mail.Header, sender, replyTo string) string {
	for _, value := range header.Values("Auto-Submitted") {
		if firstWord(value) != "no" {
			return "it has the header Auto-Submitted"
		}
	}
	for _, name := range []string{"List-Id", "List-Unsubscribe", "X-Autoreply", "X-Autorespond", "X-Failed-Recipients"} {
		if header.Has(name) {
			return "it has the header " + name
		}
	}
	suppressed := strings.ToLower(header.Get("X-Auto-Response-Suppress"))
	switch {
	case slices.Contains([]string{"bulk", "list", "junk", "auto_reply"}, firstWord(header.Get("Precedence"))):
		return "its Precedence is " + firstWord(header.Get("Precedence"))
	case strings.Contains(suppressed, "all"), strings.Contains(suppressed, "autoreply"):
		return "it has the header X-Auto-Response-Suppress"
	case firstWord(header.Get("Return-Path")) == "<>", firstWord(header.Get("Content-Type")) == "multipart/report",
		localPart(sender) == "mailerdaemon":
		return "it is a bounce or a receipt"
	case strings.Contains(localPart(replyTo), "noreply"), strings.Contains(localPart(replyTo), "donotreply"):
		return "its address takes no replies"
	}
	return ""
}

// firstWord returns a header's value in lower case, without its parameters and comments.
func firstWord(value string) string {
	value = strings.ToLower(strings.TrimSpace(value))
	if end := strings.IndexAny(value, "; \t("); end >= 0 {
		return value[:end]
	}
	return value
}

// localPart returns what comes before the @, in lower case and without separators.
func localPart(address string) string {
	local, _, _ := strings.Cut(strings.ToLower(address), "@")
	return strings.NewReplacer("-", "", "_", "", ".", "").Replace(local)
}
