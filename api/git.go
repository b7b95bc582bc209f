package api

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Git is a directory in a git repository.
type Git struct {
	URL     string   `json:"url" required:"true" doc:"The repository: an https, http, ssh or file URL, user@host:path, or a local path. It holds no credentials."`
	Ref     string   `json:"ref,omitempty" doc:"A branch, tag or commit. Default: the repository's default branch."`
	Path    string   `json:"path,omitempty" doc:"The directory in the repository, read recursively. Default: its top."`
	Timeout Duration `json:"timeout,omitempty" default:"2m" doc:"How long one fetch may take."`
}

// GitSchemes are the transports that a Source may use.
var GitSchemes = []string{"https", "http", "ssh", "file"}

// IsLocal reports whether git takes the URL for a path on this machine.
func (g *Git) IsLocal() bool {
	before, _, found := strings.Cut(g.URL, ":")
	return !found || strings.Contains(before, "/")
}

// ShortCommit returns the start of a commit's id, as tables and messages show it.
func ShortCommit(id string) string { return id[:min(len(id), 12)] }

var (
	gitHelper = regexp.MustCompile(`^[A-Za-z0-9+.-]*::`)
	// scpPassword matches user:password@host.
	scpPassword = regexp.MustCompile(`^[^/@:]*:[^/@]*@`)
	// notARef matches what git would read as an option, a refspec, a pattern or a range.
	notARef = regexp.MustCompile(`^[-+/]|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|[/.]$`)
)

func (g *Git) validate(c *checker) {
	if fault := g.urlFault(); fault != "" {
		c.fail("spec.git.url", "%s", fault)
	}
	if notARef.MatchString(g.Ref) {
		c.fail("spec.git.ref", "must be the name of a branch or tag, or a commit's id, and cannot start with -")
	}
	if g.Path != "" && !filepath.IsLocal(g.Path) {
		c.fail("spec.git.path", "must be a relative path that stays inside the repository")
	}
}

// urlFault never quotes the URL, which may hold a password.
func (g *Git) urlFault() string {
	const (
		option      = "cannot start with -, nor can its user or host"
		transport   = "must be an https, http, ssh or file URL, user@host:path, or a local path"
		credentials = "cannot hold credentials; give them to git, with a credential helper or an ssh key"
	)
	switch {
	case strings.HasPrefix(g.URL, "-"):
		return option
	case gitHelper.MatchString(g.URL) || strings.ContainsFunc(g.URL, unicode.IsControl):
		return transport
	case strings.Contains(g.URL, "://"):
	case g.IsLocal():
		return ""
	case scpPassword.MatchString(g.URL):
		return credentials
	case strings.Contains(g.URL, "@-"):
		return option
	default:
		return ""
	}
	u, err := url.Parse(g.URL)
	if err != nil || !slices.Contains(GitSchemes, u.Scheme) || u.Host == "" && u.Scheme != "file" {
		return transport
	}
	// Over http, a token often stands in the place of the user, or in the query.
	if _, password := u.User.Password(); password || u.User != nil && u.Scheme != "ssh" || u.RawQuery != "" {
		return credentials
	}
	if strings.HasPrefix(u.Host, "-") || strings.HasPrefix(u.User.Username(), "-") {
		return option
	}
	return ""
}
