package git

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"leather/api"
)

// errNeedsLogin is why an anonymous copy fetches nothing over ssh.
var errNeedsLogin = errors.New("ssh needs your keys")

// Anonymous returns r for a remote that a stranger may have named.
// Its git sees none of the user's settings, and so has no credential to send and no helper or filter to run.
func (r Repo) Anonymous() Repo {
	r.anonymous = true
	return r
}

// harmlessVariable matches the variables that say only where git is, how to reach a host and whom to believe.
var harmlessVariable = regexp.MustCompile(`^(PATH|TMPDIR|GIT_EXEC_PATH|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR)|(?i:\w+_proxy))=`)

// environment returns what git inherits, and the transports that it may use.
func (r Repo) environment() []string {
	if !r.anonymous {
		own := slices.DeleteFunc(os.Environ(), repositoryVariable.MatchString)
		return append(own, "GIT_ALLOW_PROTOCOL="+strings.Join(api.GitSchemes, ":"))
	}
	harmless := slices.DeleteFunc(os.Environ(), func(v string) bool { return !harmlessVariable.MatchString(v) })
	// Without a HOME, .netrc would be looked for in the account's own. A lazy fetch would run what a local remote's settings name.
	return append(harmless, "HOME="+r.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=https:http:file")
}

// overSSH reports whether git would reach a remote with ssh.
func overSSH(remote string) bool {
	spec := api.Git{URL: remote}
	return strings.HasPrefix(remote, "ssh://") || !spec.IsLocal() && !strings.Contains(remote, "://")
}
