package main

import (
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// schemaFor picks a file's schema by its name, as docs/files.md tells an editor to. It is "" for a file that has none.
func schemaFor(name, text string) string {
	base := path.Base(name)
	ext := path.Ext(base)
	stem := strings.TrimSuffix(base, ext)
	switch {
	case base == "shell-tools.json", ext == ".yaml" && slices.Contains([]string{"config", "tannery", "mcp-servers", "pack"}, stem):
		return stem
	case ext == ".yaml" && path.Ext(stem) != "", strings.HasSuffix(base, ".agent.md"):
		return path.Ext(stem)[1:]
	case ext == ".yaml", ext == ".json" && strings.Contains(text, "leather/v1"):
		return "manifest"
	}
	return ""
}

var documentBreak = regexp.MustCompile(`(?m)^---$`)

// validate checks each document of a file against the committed schema.
func validate(t *testing.T, name, text string) error {
	t.Helper()
	var s schema
	if err := json.Unmarshal([]byte(read(t, schemaDir+schemaFor(name, text)+".json")), &s); err != nil {
		t.Fatal(err)
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	documents := documentBreak.Split(text, -1)
	if path.Ext(name) == ".md" {
		documents = documents[1:2]
	}
	for _, document := range documents {
		var value any
		// This reader follows YAML 1.1, in which the key "on" is a boolean.
		if err := yaml.Unmarshal([]byte(onKey.ReplaceAllString(document, `"on":`)), &value); err != nil {
			return err
		}
		if err := resolved.Validate(value); err != nil {
			return err
		}
	}
	return nil
}

var onKey = regexp.MustCompile(`\bon:`)

func TestExamplesAndTheStarterFitTheSchemas(t *testing.T) {
	checked := 0
	for _, dir := range []string{"examples", "manifests/starter"} {
		err := fs.WalkDir(top, dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.Contains(name, "/.") {
				return err
			}
			if text := read(t, name); schemaFor(name, text) != "" {
				checked++
				if err := validate(t, name, text); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if checked == 0 {
		t.Error("no file has a schema")
	}
}

func TestManifestsInThePagesFitTheSchema(t *testing.T) {
	for _, name := range handWritten(t) {
		for _, block := range fenced.FindAllStringSubmatch(read(t, name), -1) {
			if strings.HasPrefix(block[2], "apiVersion: leather/v1") {
				if err := validate(t, "page.yaml", block[2]); err != nil {
					t.Errorf("%s: %v\n%s", name, err, block[2])
				}
			}
		}
	}
}

func TestSchemasTellGoodFromBad(t *testing.T) {
	const curing = "apiVersion: leather/v1\nkind: Curing\nmetadata: {name: a}\n"
	const model = "apiVersion: leather/v1\nkind: Model\nmetadata: {name: a}\n"
	for _, c := range []struct{ file, text, good, bad string }{
		{"a.yaml", curing + "spec: {agent: a, @: 2}", "maxAttempts", "max_attempts"},
		{"a.yaml", curing + "spec: {agent: a, maxAttempts: @}", "2", "two"},
		{"a.yaml", curing + "spec: {agent: a, maxAttempts: '@'}", "${tries}", "$tries"},
		{"a.yaml", curing + "spec: {@: a}", "agent", "queue"},
		{"a.yaml", model + "spec: {provider: @}", "echo", "ecco"},
		{"a.yaml", model + "spec: {apiKey: @}", "{env: KEY}", "literal"},
		{"a.yaml", "items: [{apiVersion: leather/v1, kind: @, metadata: {name: a}}]", "Queue", "Run"},
		{"a.agent.md", "---\nname: a\n@: '@daily'\n---\nText.", "schedule", "shedule"},
		{"a.lifecycle.yaml", "agent: a\nenabled: false\ninstances: [{name: b, timeout: @}]\noutput: {notify: [c]}", "90", "soon"},
		{"a.curing.yaml", "name: a\nagent: a\n@: 2", "max_attempts", "max_atempts"},
		{"a.worker.yaml", "name: a\ntype: @\nurl: http://localhost\noutput: {queue: q}", "http_poll", "cron"},
		{"a.toolset.yaml", "name: a\ntools: @", "a, b", "{a: b}"},
		{"a.skill.yaml", "name: a\ntools: [{name: b, @: {server: s, tool: t}}]", "mcp", "mpc"},
		{"a.tool.yaml", "name: a\n@: [KEY]\nhttp: {url: 'http://localhost'}", "required_env", "env"},
		{"a.eval.yaml", "name: a\nagent: a\ncases: [{name: b, input: {id: 1}, expect: {@: bug}}]", "contains", "has"},
		{"mcp-servers.yaml", "servers: [{name: a, command: b, env: [{name: K, @: v}]}]", "pass", "password"},
		{"tannery.yaml", "queues: {a: , b: {@: 1}}", "max_depth", "depth"},
		{"config.yaml", "log_level: @", "debug", "loud"},
		{"config.yaml", "tools: {rate_limits: {a: @}}", "10/m", "often"},
		{"config.yaml", "@: a", "replay_file", "config"},
		{"shell-tools.json", `{"tools": [{"name": "a", "description": "b", "command": "c", "args": [@]}]}`, `"1"`, "1"},
	} {
		for value, wantErr := range map[string]bool{c.good: false, c.bad: true} {
			text := strings.Replace(c.text, "@", value, 1)
			if err := validate(t, c.file, text); (err != nil) != wantErr {
				t.Errorf("%s: %v\n%s", c.file, err, text)
			}
		}
	}
}
