package api

import (
	"fmt"
	"strings"
	"testing"
)

func TestGitValidation(t *testing.T) {
	t.Parallel()
	for g, want := range map[Git]string{
		{URL: "https://example.com/team/agents.git", Ref: "release/1.2", Path: "prod/"}: "",
		{URL: "ssh://git@example.com:2222/agents.git"}:                                  "",
		{URL: "git@example.com:team/agents.git"}:                                        "",
		{URL: "file:///srv/agents.git"}:                                                 "",
		{URL: "../agents.git", Path: "."}:                                               "",

		{}:                                           "url: is required",
		{URL: "--upload-pack=x"}:                     "url: cannot start with -",
		{URL: "ssh://-oProxyCommand=x/a"}:            "url: cannot start with -",
		{URL: "git@-oProxyCommand=x:a"}:              "url: cannot start with -",
		{URL: "ext::sh -c x"}:                        "url: must be an https",
		{URL: "ftp://example.com/a"}:                 "url: must be an https",
		{URL: "https://me:hunter2/x@example.com/a"}:  "url: must be an https",
		{URL: "https://me:hunter2@example.com/a"}:    "url: cannot hold credentials",
		{URL: "https://hunter2@example.com/a"}:       "url: cannot hold credentials",
		{URL: "https://example.com/a?token=hunter2"}: "url: cannot hold credentials",
		{URL: "ssh://me:hunter2@example.com/a"}:      "url: cannot hold credentials",
		{URL: "me:hunter2@example.com:a"}:            "url: cannot hold credentials",
		{URL: "me:hunter2@example.com/a"}:            "url: cannot hold credentials",
		{URL: "a", Ref: "--upload-pack=x"}:           "ref: must be",
		{URL: "a", Ref: "main:refs/heads/x"}:         "ref: must be",
		{URL: "a", Ref: "*"}:                         "ref: must be",
		{URL: "a", Path: "../x"}:                     "path: must be",
		{URL: "a", Path: "/etc"}:                     "path: must be",
	} {
		faults := Validate(&Source{Header: NewHeader(KindSource, "s"), Spec: SourceSpec{Git: &g}})
		got := fmt.Sprint(faults)
		if (want == "") != (len(faults) == 0) || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%+v: got %s, want %q", g, got, want)
		}
	}
}
