package document

import (
	"fmt"
	"strings"
	"testing"
)

func threadWith(headers string) *Thread {
	return ThreadOf(File{MediaType: typeMail, Content: []byte(headers + "\nFrom: customer@example.org\n\nHello")})
}

func TestAThreadHasOneAddressToReplyTo(t *testing.T) {
	for headers, want := range map[string]string{
		"Subject: Hi":                                                         "customer@example.org",
		"Reply-To: a@example.org, b@example.org":                              "a@example.org",
		"Reply-To: undisclosed-recipients:;":                                  "customer@example.org",
		"Reply-To: Sales, North <a@example.org>":                              "a@example.org",
		"Reply-To: M\xfcller <a@example.org>":                                 "a@example.org",
		"Reply-To: =?koi8-r?B?6dfBzg==?= <a@example.org>":                     "a@example.org",
		"Reply-To: =?utf-8?q?=3Cb=40example.org=3E=2C?= <a@example.org>":      "a@example.org",
		"Reply-To: =?utf-8?q?x=0D=0ABcc=3A_b=40example.org?= <a@example.org>": "a@example.org",
	} {
		if got := threadWith(headers).ReplyTo; got != want {
			t.Errorf("%q is answered at %q, want %q", headers, got, want)
		}
	}
}

func TestAutomaticMailIsKnown(t *testing.T) {
	for want, cases := range map[bool][]string{
		true: {
			"Auto-Submitted: auto-replied", "Auto-Submitted: no\nAuto-Submitted: auto-generated", "Precedence: Bulk",
			"List-Id: <news.example.org>", "Return-Path: <>", "Content-Type: multipart/report; report-type=delivery-status",
			"X-Auto-Response-Suppress: All", "X-Autoreply: yes", "From: MAILER-DAEMON@example.org", "From: No-Reply@example.org",
		},
		false: {
			"Auto-Submitted: No (a person)", "Precedence: first-class", "Return-Path: <customer@example.org>",
			"X-Auto-Response-Suppress: DR, RN", "From: noreply@example.org\nReply-To: customer@example.org",
		},
	} {
		for _, headers := range cases {
			if got := threadWith(headers); got.Automatic != want {
				t.Errorf("%q gives %+v", headers, got)
			}
		}
	}
}

func TestALongThreadKeepsItsFirstAndLatestReferences(t *testing.T) {
	var ids []string
	for i := range 100 {
		ids = append(ids, fmt.Sprintf("<%d@example.org>", i))
	}
	got := threadWith("References: " + strings.Join(ids, "\n ")).References
	if len(got) != maxReferences || got[0] != ids[0] || got[maxReferences-1] != ids[99] {
		t.Errorf("it names %v", got)
	}
}
