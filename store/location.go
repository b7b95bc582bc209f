package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Location says where a store is.
type Location struct {
	// Dir is this machine's state directory.
	Dir string
	// URL names a PostgreSQL database, and may hold its password. If it is empty, the database is a file in Dir.
	URL string
}

// Shared reports whether the database is PostgreSQL, which other machines may use too.
func (l Location) Shared() bool { return l.URL != "" }

// Exists reports whether there is a database to open. A PostgreSQL one is taken to exist.
func (l Location) Exists() bool {
	_, err := os.Stat(filepath.Join(l.Dir, FileName))
	return l.Shared() || !errors.Is(err, fs.ErrNotExist)
}

// String names the database, without a password.
func (l Location) String() string {
	if !l.Shared() {
		return l.Dir
	}
	u, err := parseURL(l.URL)
	if err != nil {
		return "PostgreSQL"
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	query := u.Query()
	maps.DeleteFunc(query, func(key string, _ []string) bool {
		return !slices.Contains([]string{"host", "port", "user", "dbname", "service", "search_path", "options"}, key)
	})
	u.RawQuery = strings.ReplaceAll(query.Encode(), "%2F", "/")
	return u.String()
}

// Identity names the PostgreSQL database with what the PG variables add, and without a password. It is empty for SQLite.
func (l Location) Identity() string {
	if !l.Shared() {
		return ""
	}
	c, err := pgconn.ParseConfig(l.URL)
	if err != nil {
		return l.String()
	}
	identity := fmt.Sprintf("postgres://%s@%s:%d/%s %s %s",
		c.User, c.Host, c.Port, c.Database, c.RuntimeParams["search_path"], c.RuntimeParams["options"])
	return strings.TrimSpace(identity)
}

// Check refuses a URL that is not PostgreSQL's. Its error quotes no part of it.
func (l Location) Check() (err error) {
	if l.Shared() {
		_, err = parseURL(l.URL)
	}
	return err
}

// Passwords returns each spelling of the passwords in the URL, unless it is also a name there, such as the user's.
func (l Location) Passwords() (found []string) {
	u, err := parseURL(l.URL)
	if err != nil {
		return nil
	}
	if password, ok := u.User.Password(); ok {
		userinfo, _, _ := strings.Cut(strings.TrimPrefix(l.URL, u.Scheme+"://"), "@")
		_, typed, _ := strings.Cut(userinfo, ":")
		found = append(found, password, typed)
	}
	found = slices.Concat(found, u.Query()["password"], u.Query()["sslpassword"])
	return slices.DeleteFunc(found, func(password string) bool { return strings.Contains(l.String(), password) })
}

var errBadURL = errors.New("must be a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE, " +
	"with any of @ / ? # % in the password percent-encoded")

// parseURL refuses a URL in which a part of the password could be taken for something that is printed.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	isPostgres := strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
	if err != nil || !isPostgres || strings.Contains(text, "#") {
		return nil, errBadURL
	}
	if n := strings.Count(text, "@"); n > 1 || n == 1 && u.User == nil {
		return nil, errBadURL
	}
	if _, err := url.ParseQuery(u.RawQuery); err != nil {
		return nil, errBadURL
	}
	return u, nil
}
