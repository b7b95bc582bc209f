package document

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

const header = "From: =?iso-8859-1?q?J=F6rg?= <j@example.com>\r\nTo: books@example.com\r\nSubject: =?koi8-r?b?896j1A==?=\r\n" +
	" 7\r\nDate: Tue, 3 Mar 2026 09:00:00 +0100\r\nMessage-ID: <1@example.com>\r\nList-Id: <bills.example.com>\r\n"

func multipart(kind string, parts ...string) string {
	boundary := fmt.Sprint("b", len(strings.Join(parts, "")))
	return fmt.Sprintf("Content-Type: multipart/%s; boundary=%s\r\n\r\n--%[2]s\r\n%s\r\n--%[2]s--\r\n",
		kind, boundary, strings.Join(parts, "\r\n--"+boundary+"\r\n"))
}

func attached(f File) string {
	return fmt.Sprintf("Content-Type: application/octet-stream\r\nContent-Disposition: attachment; filename=%q\r\n"+
		"Content-Transfer-Encoding: base64\r\n\r\n%s", f.Name, base64.StdEncoding.EncodeToString(f.Content))
}

func mailOf(body string) File { return File{Name: "a.eml", Content: []byte(header + body)} }

func TestAMailWithEachAttachmentInTurn(t *testing.T) {
	f := mailOf(multipart("mixed",
		multipart("alternative", "Content-Type: text/plain\r\n\r\nSee the HTML.",
			multipart("related",
				"Content-Type: text/html; charset=windows-1252\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"+
					"<p>Gr=FC=DFe, 5 =80<footer>Pay to DE02</footer>",
				attached(sample("upright.gif")))),
		attached(sample("chromium.pdf")),
		attached(File{Name: "all.gz", Content: []byte("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03")}),
		"Content-Type: message/rfc822\r\n\r\nFrom: inner@example.com\r\n"+multipart("mixed", attached(sample("sideways.jpg"))),
	))
	f.Name = ""
	d := convert(t, f)
	inOrder(t, d.Text, "From: Jörg <j@example.com> To: books@example.com Date: 2026-03-03T09:00:00+01:00 Subject: Счёт 7 Grüße, 5 €",
		"Pay to DE02", "[Image 1: upright.gif]", "[Attachment: chromium.pdf] [Page 1 of 2] Quarterly report",
		"[Attachment: all.gz] (This file could not be read.)", "From: inner@example.com", "[Image 2: sideways.jpg]")
	same(t, []bool{true, false}, []bool{d.Images[0].Optional, d.Images[1].Optional})
	inOrder(t, strings.Join(d.Warnings, "\n"), "all.gz is application/gzip")
	same(t, Fields(f), d.Fields)
	same(t, []string{"Счёт 7", "<1@example.com>", "<bills.example.com>"},
		[]string{d.Fields["subject"], d.Fields["messageId"], d.Fields["listId"]})
}

func TestAMailThatIsOnlyItsHeaderAndText(t *testing.T) {
	d := convert(t, File{Name: "a.eml", Content: []byte("\ufeffFrom: a@example.com\nSubject: Hi\n\nJust this.\n")})
	same(t, "From: a@example.com\nSubject: Hi\n\nJust this.", d.Text)
}

func TestAnEmptyFormOfABodyGivesWayToTheOther(t *testing.T) {
	d := convert(t, mailOf(multipart("alternative", "\r\nThe body.", "Content-Type: text/html\r\n\r\n<html><body> </body></html>")))
	inOrder(t, d.Text, "Subject:", "The body.")
}

func TestAMailWhoseParametersLackQuotes(t *testing.T) {
	d := convert(t, mailOf("Content-Type: multipart/mixed; boundary=--=_1\r\n\r\n"+
		"----=_1\r\nContent-Type: text/html; charset=koi8-r;;\r\n\r\n<p>\xf3\xde\xa3\xd4 <b>7</b>\r\n"+
		"----=_1\r\nContent-Disposition: attachment; filename=March rows.csv\r\n\r\na,b\r\n----=_1--\r\n"))
	inOrder(t, d.Text, "Subject: Счёт 7 Счёт 7 [Attachment: March rows.csv] a,b")
}
