package store

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"leather/api"
)

// checkouts is where this machine keeps the files of git Sources, or "" if no other machine uses the store.
//
// Resources, revisions and runs' definitions hold absolute paths into the
// checkout of whichever node stored them. They are read as paths into this node's.
type checkouts string

func (l Location) checkouts() checkouts {
	if !l.Shared() {
		return ""
	}
	return checkouts(filepath.Join(l.Dir, "git"))
}

// inCheckout matches the start of a JSON string that is a path into STATE/git/NAME/work.
var inCheckout = regexp.MustCompile(`([:,\[]")(?:/[^"]*?)??/git/([^/"]+)(/work["/])`)

// adopt moves the paths in JSON that lead into the checkouts that it is told to, by their directory's name.
func (c checkouts) adopt(data []byte, wanted func(name string) bool) []byte {
	if c == "" {
		return data
	}
	return inCheckout.ReplaceAllFunc(data, func(match []byte) []byte {
		part := inCheckout.FindSubmatch(match)
		if !wanted(string(part[2])) {
			return match
		}
		quoted, _ := json.Marshal(string(c)) // a string always encodes
		return []byte(string(part[1]) + string(quoted[1:len(quoted)-1]) + "/" + string(part[2]) + string(part[3]))
	})
}

func (c checkouts) has(name string) bool {
	_, err := os.Stat(filepath.Join(string(c), name, "cache.git"))
	return err == nil
}

func (c checkouts) adoptRow(row *resourceRow) {
	if source, ok := strings.CutPrefix(row.owner, api.OwnerGit); ok {
		own := func(name string) bool { return name == url.PathEscape(source) }
		row.metadata, row.spec = c.adopt(row.metadata, own), c.adopt(row.spec, own)
	}
}
