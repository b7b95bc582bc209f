package load_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/spec/load"
)

const twoStages = `apiVersion: leather/v1
kind: Curing
metadata: {name: first, labels: {tier: small}}
spec: {queue: inbox, agent: writer, description: Old., output: {queue: next}}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: second}
spec: {queue: next, agent: shared, output: {queue: elsewhere}}
`

// readSource reads a directory with one Source, whose spec goes on with more, and which names a directory of two stages.
func readSource(t *testing.T, more string) (*load.Result, string) {
	t.Helper()
	dir := write(t, t.TempDir(), files{
		"machine/s.yaml":       manifest("Source", "s", "\n  path: ../base\n"+more),
		"base/stages.yaml":     twoStages,
		"base/writer.agent.md": "---\nname: writer\n---\nWrite.\n",
	})
	all := new(load.Loader).Tree(filepath.Join(dir, "machine")).All()
	return all[len(all)-1], dir
}

func wantError(t *testing.T, r *load.Result, dir, want string) {
	t.Helper()
	if got := strings.Join(lines(dir, r.Errors()), "\n"); !strings.Contains(got, want) {
		t.Errorf("want an error with %q, got %q", want, got)
	}
}

func TestPrefixRenamesOnlyWhatTheSourceDeclares(t *testing.T) {
	r, dir := readSource(t, "  namePrefix: a-")
	same(t, []string(nil), lines(dir, r.Problems))
	first, second := get[*api.Curing](t, r, api.KindCuring, "a-first").Spec, get[*api.Curing](t, r, api.KindCuring, "a-second").Spec
	same(t, []string{"a-inbox", "a-writer", "a-next"}, []string{first.Queue, first.Agent, first.Output.Queue})
	same(t, []string{"a-next", "shared", "elsewhere"}, []string{second.Queue, second.Agent, second.Output.Queue})
}

func TestPatchesMergeInOrder(t *testing.T) {
	r, dir := readSource(t, `  patches:
  - {target: {kind: Curing}, patch: {spec: {maxAttempts: 5}}}
  - target: {labelSelector: tier=small}
    patch: |
      spec: {maxAttempts: 6, description: null}`)
	same(t, []string(nil), lines(dir, r.Problems))
	first, second := get[*api.Curing](t, r, api.KindCuring, "first"), get[*api.Curing](t, r, api.KindCuring, "second")
	same(t, []any{6, "", "next"}, []any{first.Spec.MaxAttempts, first.Spec.Description, first.Spec.Output.Queue})
	same(t, 2, len(first.Origin.Patches))
	same(t, 5, second.Spec.MaxAttempts)
}

func TestBadPatchesAreRefused(t *testing.T) {
	for patch, want := range map[string]string{
		"{target: {name: frist}, patch: {spec: {maxAttempts: 5}}}":         "matches no resource of source/s",
		"{target: {name: first}, patch: {spec: {maxAtempts: 5}}}":          "maxAtempts",
		"{target: {name: first}, patch: {metadata: {origin: {owner: x}}}}": "cannot hold metadata.origin",
		"{target: {kind: Model}, patch: {spec: {apiKey: sk-0123456789}}}":  "cannot hold a secret's value",
	} {
		r, dir := readSource(t, "  patches: ["+patch+"]")
		wantError(t, r, dir, want)
		same(t, 0, len(r.Objects))
	}
}

func TestCycleOfSourcesIsAnError(t *testing.T) {
	dir := write(t, t.TempDir(), files{
		"a/s.yaml": manifest("Source", "to-b", "\n  path: ../b"),
		"b/s.yaml": manifest("Source", "to-a", "\n  path: ../a"),
	})
	wantError(t, new(load.Loader).Tree(filepath.Join(dir, "a")), dir, "is a cycle")
}

func TestRepositoryCannotAdaptFilesOutsideIt(t *testing.T) {
	dir := write(t, t.TempDir(), files{"outside/stages.yaml": twoStages})
	for _, path := range []string{"../outside", filepath.Join(dir, "outside")} {
		write(t, dir, files{"repo/s.yaml": manifest("Source", "s", "\n  namePrefix: a-\n  path: "+path)})
		r := new(load.Loader).Source(&api.Source{Spec: api.SourceSpec{Git: &api.Git{}}}, filepath.Join(dir, "repo"))
		wantError(t, r, dir, "stays inside the repository")
		same(t, 0, len(r.Objects))
	}
}

func TestEditorServersAreReadOnlyWhenNamed(t *testing.T) {
	const servers = "\ufeff{\r\n// Ours.\r\n" +
		`"servers": {"git": {"type": "stdio", "command": "my git", "env": {"A": "${env:B}", "API_KEY": "sk-0123456789"},}}}`
	dir := write(t, t.TempDir(), files{".mcp.json": servers, "mcp.json": servers})
	same(t, 0, len(new(load.Loader).Tree(dir).Objects))
	r := new(load.Loader).Tree(filepath.Join(dir, ".mcp.json"))
	same(t, []string(nil), lines(dir, r.Errors()))
	spec := get[*api.MCPServer](t, r, api.KindMCPServer, "git").Spec
	same(t, "my git", spec.Command)
	key, err := load.Literal(spec.Env["API_KEY"].Secret.At)
	must(t, err)
	same(t, "sk-0123456789", key)
}

func TestEditorServersKeepTheirDirectoryAndRefuseAnEnvFile(t *testing.T) {
	dir := write(t, t.TempDir(), files{
		".mcp.json": `{"servers": {"git": {"command": "git", "cwd": "${workspaceFolder}/sub"}}}`,
		"mcp.json":  `{"servers": {"git": {"command": "git", "envFile": ".env"}}}`,
	})
	r := new(load.Loader).Tree(filepath.Join(dir, ".mcp.json"))
	same(t, []string(nil), lines(dir, r.Problems))
	same(t, filepath.Join(dir, "sub"), get[*api.MCPServer](t, r, api.KindMCPServer, "git").Spec.WorkDir)
	wantError(t, new(load.Loader).Tree(filepath.Join(dir, "mcp.json")), dir, "is read only by an editor")
}

func TestSourceThatLeadsToItsOwnFileDoesNotClimb(t *testing.T) {
	for _, more := range []string{"", "\n  namePrefix: a-"} {
		dir := write(t, t.TempDir(), files{"top/work/sources/s.yaml": manifest("Source", "self", "\n  path: .."+more)})
		r := new(load.Loader).Tree(filepath.Join(dir, "top/work/sources"))
		same(t, []string{filepath.Join(dir, "top/work/sources"), filepath.Join(dir, "top/work")}, r.Paths)
		wantError(t, r.Followed[0].Result, dir, "is a cycle")
	}
}

func TestSourceMayWatchTheDirectoryAroundItsOwn(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, files{"sources/s.yaml": manifest("Source", "self", "\n  path: "+dir), "stages.yaml": twoStages})
	r := new(load.Loader).Tree(filepath.Join(dir, "sources"))
	same(t, 1, len(r.All()))
	same(t, "it watches all of "+dir+", so name that with -f", r.Followed[0].WhyNot)
	watched := new(load.Loader).Source(get[*api.Source](t, r, api.KindSource, "self"), "")
	same(t, []string(nil), lines(dir, watched.Problems))
	same(t, 3, len(watched.Objects))
}

func TestMisspeltPathOfASourceIsAWarning(t *testing.T) {
	dir := write(t, t.TempDir(), files{"s.yaml": manifest("Source", "s", "\n  path: agnets")})
	r := new(load.Loader).Tree(dir)
	same(t, 1, len(r.Problems))
	same(t, true, r.Problems[0].Warning)
	same(t, filepath.Join(dir, "agnets")+" does not exist, so source/s is not followed", r.Problems[0].Message)
}

func TestPackThatLosesItsDeclarationKeepsItsResources(t *testing.T) {
	clean := func(script string) string {
		return manifest("Curing", "clean", "\n  queue: q\n  steps:\n  - run: "+script)
	}
	dir := write(t, t.TempDir(), files{"pack.yaml": "values: {sub: {default: old}}", "c.yaml": clean("ls data/${sub}")})
	var loader load.Loader
	same(t, 1, len(loader.Path(dir).Objects))
	must(t, os.Remove(filepath.Join(dir, "pack.yaml")))
	for range 2 {
		r := loader.Path(dir)
		wantError(t, r, dir, "${sub} has no value, as the pack.yaml that declared it is gone")
		same(t, true, len(r.Objects) == 0 && r.Broken[dir] != "")
	}
	write(t, dir, files{"c.yaml": clean("ls ${HOME}")})
	same(t, "ls ${HOME}", get[*api.Curing](t, loader.Path(dir), api.KindCuring, "clean").Spec.Steps[0].Run.String())
}
