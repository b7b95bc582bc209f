package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli"
	"leather/internal/serve/wire"
	"leather/internal/spec/config"
)

func handWritten(t *testing.T) []string {
	return glob(t, "README.md", "docs/*.md", "docs/kinds/*.md", "examples/*.md", "examples/*/README.md")
}

// foreign lists what a page names that looks like a route, a flag or a target of leather's, and is something else.
var foreign = map[string][]string{
	"docs/kinds/channel.md": {"/new"},
	"docs/kinds/model.md":   {"/api/chat"},
	"docs/chat.md":          {"/stats", "/show", "/reset", "/compact", "/help", "/quit"},
	"docs/contributing.md":  {"LEATHER_TEST_BROWSER"},
	"docs/steps.md":         {"LEATHER_IDEMPOTENCY_KEY"},
}

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	span     = regexp.MustCompile("`([^`]+)`")
	link     = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
	quoted   = regexp.MustCompile(`"[^"]*"|'[^']*'|\s#.*`)
	operator = regexp.MustCompile(`\s(\||&&|\|\|)\s|;|[$<]\(|\)`)
	flagName = regexp.MustCompile(`^\[?(--[a-z][a-z-]*|-[a-zA-Z])(\W|$)`)
	variable = regexp.MustCompile(`\bLEATHER_[A-Z_]*[A-Z]\b`)
	route    = regexp.MustCompile(`^(?:(GET|POST|DELETE) )?(/[\w/.-]*)(?:\?|$)|(?::7749|http://leather)(/[\w/.-]*)`)
	filePath = regexp.MustCompile(`^/($|(tmp|srv|etc|usr|var|dev|proc|sys|home|opt|bin)\b)`)
)

// product is what a page may name.
type product struct {
	root      *cobra.Command
	variables map[string]bool
	routes    *http.ServeMux
	makefile  string
}

func newProduct(t *testing.T) product {
	p := product{root: cli.Commands(), variables: map[string]bool{}, routes: http.NewServeMux(), makefile: read(t, "Makefile")}
	p.root.InitDefaultHelpCmd()
	for _, s := range config.Describe() {
		p.variables[s.Env] = true
	}
	// Some variables are no settings: the code sets or reads them by name.
	for _, name := range append(glob(t, "internal/*/*.go", "mcp/*.go"), "Makefile") {
		if !strings.HasSuffix(name, "_test.go") {
			for _, v := range variable.FindAllString(read(t, name), -1) {
				p.variables[v] = true
			}
		}
	}
	for pattern := range served() {
		p.routes.Handle(pattern, http.NotFoundHandler())
	}
	return p
}

// unknown returns the commands, flags, variables, routes and make targets that a page names and that do not exist.
func (p product) unknown(text string) (names []string) {
	var fragments []string
	for _, block := range fenced.FindAllStringSubmatch(text, -1) {
		if slices.Contains([]string{"", "sh"}, block[1]) {
			fragments = append(fragments, strings.Split(strings.ReplaceAll(block[2], "\\\n", " "), "\n")...)
		}
	}
	for _, m := range span.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
		fragments = append(fragments, m[1])
	}
	for _, fragment := range fragments {
		if m := route.FindStringSubmatch(fragment); m != nil && !filePath.MatchString(m[2]+m[3]) && !p.serves(m[1], m[2]+m[3]) {
			names = append(names, m[2]+m[3])
		}
		for _, command := range operator.Split(quoted.ReplaceAllString(fragment, " _"), -1) {
			names = append(names, p.unknownInCommand(strings.Fields(strings.TrimPrefix(command, "$ ")))...)
		}
	}
	return append(names, slices.DeleteFunc(variable.FindAllString(text, -1), func(v string) bool { return p.variables[v] })...)
}

func (p product) unknownInCommand(words []string) (names []string) {
	for len(words) > 0 && variable.MatchString(words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return nil
	}
	// A flag with no command before it may be that of any.
	takers := append(below(p.root), p.root)
	switch cmd, _, err := p.root.Find(words); {
	case words[0] == "make" && len(words) > 1 && !strings.HasPrefix(words[1], "-") &&
		!regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(words[1])+`:`).MatchString(p.makefile):
		return []string{"make " + words[1]}
	case words[0] == "leather" && len(words) > 1 && strings.ToUpper(words[1]) != words[1]:
		cmd, _, err = p.root.Find(words[1:])
		if err != nil {
			return []string{"leather " + words[1]}
		}
		takers = append(below(cmd), cmd)
	case err == nil && cmd != p.root:
		takers = append(below(cmd), cmd)
	case !strings.HasPrefix(words[0], "-"):
		return nil
	}
	for _, word := range words {
		if m := flagName.FindStringSubmatch(word); m != nil && !slices.ContainsFunc(takers, func(cmd *cobra.Command) bool {
			cmd.InitDefaultHelpFlag()
			return cmd.Flag(m[1][2:]) != nil || len(m[1]) == 2 && cmd.Flags().ShorthandLookup(m[1][1:]) != nil
		}) {
			names = append(names, m[1])
		}
	}
	return names
}

// serves reports whether a path is a route, or leads to some. Pages leave out the prefix of the resource routes.
func (p product) serves(method, at string) bool {
	for pattern := range served() {
		_, rest, _ := strings.Cut(pattern, "/")
		if dir := strings.TrimSuffix(at, "/") + "/"; strings.HasPrefix("/"+rest, dir) || strings.HasPrefix("/"+rest, wire.Prefix+dir) {
			return true
		}
	}
	for _, full := range []string{at, wire.Prefix + at} {
		kind, _, _ := strings.Cut(strings.TrimPrefix(full, wire.Prefix+"/"), "/")
		for _, m := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
			_, pattern := p.routes.Handler(&http.Request{Method: m, URL: &url.URL{Path: full}})
			if pattern != "" && (method == "" || method == m) && (!strings.Contains(pattern, "v1/{kind}") || api.FindKind(kind) != nil) {
				return true
			}
		}
	}
	return false
}

func TestPagesNameOnlyWhatExists(t *testing.T) {
	p := newProduct(t)
	for _, name := range append(handWritten(t), referenceDir+"commands.md") {
		for _, word := range p.unknown(read(t, name)) {
			if !slices.Contains(foreign[name], word) {
				t.Errorf("%s names %s, which does not exist; if it is something else, add it to foreign", name, word)
			}
		}
	}
}

func TestTheManualStaysShort(t *testing.T) {
	words := 0
	for _, name := range handWritten(t) {
		words += len(strings.Fields(read(t, name)))
	}
	if words >= 30_000 {
		t.Errorf("the hand-written pages have %d words; move edge cases to the code or the generated reference", words)
	}
}

func TestOnlyMigratingSpeaksOfClassicLeather(t *testing.T) {
	// A key of a Source's spec has that name, and it stands in backticks.
	mention := regexp.MustCompile(`(?i).*\bclassic\b.*`)
	for _, name := range append(handWritten(t), glob(t, referenceDir+"*")...) {
		line := mention.FindString(span.ReplaceAllString(read(t, name), ""))
		if line != "" && name != "docs/migrating.md" {
			t.Errorf("%s: %s", name, line)
		}
	}
}

func TestUnknownNamesAreFound(t *testing.T) {
	page := "`leather get -o wide`, `--prune`, `GET /healthz`, `/curings/a`, `/srv/x`, `LEATHER_MODEL`, " +
		"`git log --oneline` and `make test` exist.\n" +
		"`leather gett`, `get --prune`, `--prun`, `/helthz`, `POST /version`, `make tset` and LEATHER_ABSENT do not.\n" +
		"```sh\ncat x | leather ingest -Z\ncurl --silent http://127.0.0.1:7749/apis/leather/v1/curing-list\n```\n"
	want := []string{
		"-Z", "/apis/leather/v1/curing-list", "leather gett", "--prune", "--prun", "/helthz", "/version", "make tset", "LEATHER_ABSENT",
	}
	if diff := cmp.Diff(want, newProduct(t).unknown(page)); diff != "" {
		t.Error(diff)
	}
}

var sourcePath = regexp.MustCompile(`^(api|cmd|controllers|internal|llm|manifests|reconciler|store)/[\w./-]*$`)

func TestPagesNameOnlySourceThatExists(t *testing.T) {
	for _, name := range handWritten(t) {
		for _, m := range span.FindAllStringSubmatch(fenced.ReplaceAllString(read(t, name), ""), -1) {
			if _, err := fs.Stat(top, path.Clean(m[1])); err != nil && sourcePath.MatchString(m[1]) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

// follow says why a link on a page leads nowhere.
func follow(page, target string) error {
	file, anchor, _ := strings.Cut(target, "#")
	if file != "" {
		page = path.Join(path.Dir(page), file)
	}
	if _, err := fs.Stat(top, page); err != nil || anchor == "" {
		return err
	}
	text, err := fs.ReadFile(top, page)
	if err != nil {
		return err
	}
	for _, m := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(string(text), ""), -1) {
		if strings.ReplaceAll(notSlug.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-") == anchor {
			return nil
		}
	}
	return fmt.Errorf("%s has no such heading", page)
}

func TestLinksResolve(t *testing.T) {
	for _, name := range append(handWritten(t), glob(t, referenceDir+"*")...) {
		for _, m := range link.FindAllStringSubmatch(span.ReplaceAllString(fenced.ReplaceAllString(read(t, name), ""), ""), -1) {
			if err := follow(name, m[1]); err != nil && !strings.Contains(m[1], "://") {
				t.Errorf("%s links to %s: %v", name, m[1], err)
			}
		}
	}
	if follow("README.md", "docs/absent.md") == nil || follow("README.md", "docs/files.md#absent") == nil {
		t.Error("a link to nowhere was followed")
	}
}
