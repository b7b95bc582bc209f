package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"strings"
)

var (
	nodeNamePattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9._-]{0,126}[a-z0-9])?$`)
	notInNodeName   = regexp.MustCompile(`[^a-z0-9._-]+`)
	labelPattern    = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9._/-]*)=([A-Za-z0-9._-]*)$`)
)

func nodeName(field func(*Settings) *string) kind {
	return scalar("string", "up to 128 of a-z, 0-9, dot, dash and underscore, with a letter or digit at each end", field,
		func(t string) (string, bool) { return t, nodeNamePattern.MatchString(t) })
}

func labels(field func(*Settings) *map[string]string) kind {
	const want = "KEY=VALUE, such as gpu=true, in letters, digits, dots, dashes and underscores"
	return scalar(kindList, want, field, func(t string) (map[string]string, bool) {
		all := map[string]string{}
		for _, pair := range splitList(t) {
			parts := labelPattern.FindStringSubmatch(pair)
			if parts == nil {
				return nil, false
			}
			all[parts[1]] = parts[2]
		}
		return all, true
	})
}

// Node returns this server's name. By default it follows from the host and the
// state directory alone, so it does not depend on which server starts first.
func (s *Settings) Node() string {
	if s.NodeName != "" {
		return s.NodeName
	}
	host, _ := os.Hostname() // there is a fallback
	host = cmp.Or(strings.Trim(notInNodeName.ReplaceAllString(strings.ToLower(host), "-"), "._-"), "node")
	if !s.IsSet("state_dir") || s.Store == "" {
		return host
	}
	sum := sha256.Sum256([]byte(s.StateDir))
	return fmt.Sprintf("%s-%x", host, sum[:3])
}
