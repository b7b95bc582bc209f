package mailx

import "testing"

func TestPortAndSecurityFollowFromEachOther(t *testing.T) {
	for _, c := range []struct {
		protocol                Protocol
		address, security, want string
	}{
		{IMAP, "mail.test", "", "mail.test:993 implicit"},
		{IMAP, "mail.test:143", "", "mail.test:143 starttls"},
		{IMAP, "mail.test:143", "implicit", "mail.test:143 implicit"},
		{IMAP, "[2001:db8::1]", "starttls", "[2001:db8::1]:143 starttls"},
		{SMTP, "mail.test", "", "mail.test:587 starttls"},
		{SMTP, "mail.test:25", "", "mail.test:25 starttls"},
		{SMTP, "mail.test:465", "", "mail.test:465 implicit"},
		{SMTP, "mail.test", "none", "mail.test:25 none"},
	} {
		s := c.protocol.locate(c.address, c.security)
		if got := s.Address() + " " + s.Security; got != c.want {
			t.Errorf("%s with tls %q is %s, want %s", c.address, c.security, got, c.want)
		}
	}
}
