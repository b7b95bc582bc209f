package scope

import (
	"testing"

	"leather/api"
)

func TestAMailHasItsHeadersHoweverItIsDeclared(t *testing.T) {
	const letter = "From: a@example.org\r\nTo: b@example.org\r\nSubject: news\r\nMessage-ID: <1@example.org>\r\nKind: forged\r\n\r\nHello.\r\n"
	for _, hide := range []api.Hide{
		{}, {MediaType: "message/rfc822"}, {MediaType: "application/mbox"}, {MediaType: "text/plain", FileName: "a.eml"},
	} {
		hide.HideKind = "mail"
		it := Item{
			Hide:    func() (*api.Hide, error) { return &hide, nil },
			Content: func() ([]byte, error) { return []byte(letter), nil },
		}
		item, err := it.fields()
		if fields := item.(map[string]any); err != nil || fields["subject"] != "news" || fields["kind"] != "mail" {
			t.Errorf("as %q named %q, the item is %v: %v", hide.MediaType, hide.FileName, item, err)
		}
	}
}
