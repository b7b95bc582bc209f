//go:build peers

package mailtest

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"os/user"
	"strings"
	"testing"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
)

// dovecotConfig is for Dovecot 2.3, run by an ordinary user.
const dovecotConfig = `
base_dir = $DIR/run
state_dir = $DIR/state
log_path = $DIR/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <$DIR/cert.pem
ssl_key = <$DIR/key.pem
default_internal_user = $USER
default_internal_group = $GROUP
default_login_user = $USER
first_valid_uid = 1
auth_failure_delay = 0
mail_location = maildir:$DIR/mail
mail_fsync = never
mail_max_userip_connections = 100
passdb {
  driver = static
  args = password=$PASSWORD nodelay=y
}
userdb {
  driver = static
  args = uid=$USER gid=$GROUP home=$DIR
}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  chroot =
  inet_listener imap {
    port = $STARTTLS
  }
  inet_listener imaps {
    port = $IMPLICIT
  }
}
`

// Dovecot is an IMAP server with one account. Its methods act on the INBOX as the account's owner would.
type Dovecot struct{ *daemon }

// NewDovecot starts a server that lasts as long as the test.
func NewDovecot(t testing.TB) Dovecot {
	t.Helper()
	const program = "/usr/sbin/dovecot"
	if _, err := os.Stat(program); err != nil {
		t.Fatal("Dovecot is not installed (Debian: dovecot-imapd)")
	}
	d := Dovecot{newDaemon(t)}
	d.argv = []string{program, "-F", "-c", d.path("dovecot.conf")}
	group, err := user.LookupGroupId(d.owner.Gid)
	must(t, err)
	values := map[string]string{
		"DIR": d.dir, "USER": d.owner.Username, "GROUP": group.Name, "PASSWORD": Password,
		"IMPLICIT": portOf(d.Implicit), "STARTTLS": portOf(d.StartTLS),
	}
	d.write("dovecot.conf", os.Expand(dovecotConfig, func(name string) string { return values[name] }))
	d.Start()
	return d
}

// Restart starts the server after [Dovecot.Stop], which has left it no time to remove its pid file.
func (d Dovecot) Restart() {
	d.t.Helper()
	must(d.t, os.RemoveAll(d.path("run")))
	d.Start()
}

// session logs in and opens the INBOX.
func (d Dovecot) session() (*imapclient.Client, *imap.SelectData) {
	d.t.Helper()
	pem, err := os.ReadFile(d.CAFile)
	must(d.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	client, err := imapclient.DialTLS(d.Implicit, &imapclient.Options{TLSConfig: &tls.Config{RootCAs: roots}})
	must(d.t, err)
	must(d.t, client.Login(Username, Password).Wait())
	inbox, err := client.Select("INBOX", nil).Wait()
	must(d.t, err)
	return client, inbox
}

// Deliver adds messages, whose lines may end in \n.
func (d Dovecot) Deliver(messages ...string) {
	d.t.Helper()
	client, _ := d.session()
	defer client.Close()
	for _, message := range messages {
		message = strings.ReplaceAll(message, "\n", "\r\n")
		command := client.Append("INBOX", int64(len(message)), nil)
		_, err := io.WriteString(command, message)
		must(d.t, err)
		must(d.t, command.Close())
		_, err = command.Wait()
		must(d.t, err)
	}
}

// Delete removes the nth message, counted from 1.
func (d Dovecot) Delete(n uint32) {
	d.t.Helper()
	client, _ := d.session()
	defer client.Close()
	deleted := &imap.StoreFlags{Op: imap.StoreFlagsAdd, Flags: []imap.Flag{imap.FlagDeleted}}
	must(d.t, client.Store(imap.SeqSetNum(n), deleted, nil).Close())
	must(d.t, client.Expunge().Close())
}

// CountRead returns how many messages are marked as read.
func (d Dovecot) CountRead() int {
	d.t.Helper()
	client, _ := d.session()
	defer client.Close()
	found, err := client.Search(&imap.SearchCriteria{Flag: []imap.Flag{imap.FlagSeen}}, nil).Wait()
	must(d.t, err)
	return len(found.AllSeqNums())
}

// Renumber restarts the server without its indexes, as after a restore, so that the INBOX gets another UIDVALIDITY and new UIDs.
func (d Dovecot) Renumber() {
	d.t.Helper()
	client, before := d.session()
	_ = client.Close()
	d.Stop()
	d.run("sh", "-c", "rm -f mail/dovecot-uidlist mail/dovecot.index* mail/dovecot.list.index*")
	d.Restart()
	client, after := d.session()
	_ = client.Close()
	if after.UIDValidity == before.UIDValidity {
		must(d.t, fmt.Errorf("UIDVALIDITY is still %d", after.UIDValidity))
	}
}
