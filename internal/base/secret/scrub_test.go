package secret

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"leather/api"
)

func TestAFileIsReadAsItIsSavedUpToTheLimit(t *testing.T) {
	dir := t.TempDir()
	for _, saved := range []string{"key", "\uFEFFkey\r\n", "\xff\xfek\x00e\x00y\x00\r\x00\n\x00", "\xfe\xff\x00k\x00e\x00y"} {
		if err := os.WriteFile(filepath.Join(dir, "k"), []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := new(Resolver).Resolve(t.Context(), api.Secret{File: "k"}, dir); got != "key" {
			t.Errorf("%q gave %q, %v", saved, got, err)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "pass"), []byte("#!/bin/sh\nhead -c 2000000 /dev/zero\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	for _, s := range []api.Secret{{File: "/dev/zero"}, {Pass: "big"}} {
		if _, err := new(Resolver).Resolve(t.Context(), s, dir); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

func TestOrdinaryPartsOfAnAddressAreLeft(t *testing.T) {
	var r Resolver
	r.Remember("postgres://postgres:postgres@db/issues?sort_key=created_at&topic=entertainment&token=0123456789ab")
	const want = "postgres issues created_at entertainment [REDACTED] [REDACTED]"
	if got := r.Scrub("postgres issues created_at entertainment 0123456789ab postgres:postgres"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A secret is scrubbed as it is, in JSON and in a URL, and no start of it is settled.
func FuzzScrub(f *testing.F) {
	f.Add(`a+b/c="<&> é`)
	f.Add("two\nlines")
	f.Fuzz(func(t *testing.T, tail string) {
		var r Resolver
		value := "hush-1" + tail
		r.Remember(value)
		inJSON, _ := json.Marshal(value)
		for _, form := range []string{value, string(inJSON), url.QueryEscape(value), url.PathEscape(value)} {
			if got := r.Scrub("said " + form); strings.Contains(got, "hush") {
				t.Errorf("%q became %q", form, got)
			}
		}
		if got := r.Settled("said " + value[:len(value)/2]); strings.Contains(got, "hu") {
			t.Errorf("settled %q", got)
		}
	})
}
