package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestEnvFileLimits(t *testing.T) {
	if _, err := parseEnvFile([]byte("A=xx\n"+strings.Repeat("A=$A${A}\n", 60)), ".env"); err == nil ||
		!strings.Contains(err.Error(), "past the limit of 4 MiB") {
		t.Errorf("doubling: %v", err)
	}
	if _, err := readFile("/dev/zero"); err == nil || !strings.Contains(err.Error(), "limit of 4 MiB") {
		t.Errorf("an endless file: %v", err)
	}
}

func TestEnvLinesMayEndInAnyWay(t *testing.T) {
	f, err := parseEnvFile([]byte("# note\rA=1\r\nB=2\r"), ".env")
	same(t, nil, err)
	same(t, "1 2 .env:3", f["A"].text+" "+f["B"].text+" "+f["B"].place)
}

func TestAnEnvFileIsRefusedAtItsBadLine(t *testing.T) {
	for text, want := range map[string]string{
		"A=\"one\ntwo\"\nB='open\nC=1\n":             ".env:3: expected NAME=value",
		strings.Repeat("A=1\n", 2000) + "if [ x ]\n": ".env:2001: expected NAME=value",
		"# caf\xe9\nA=1 # caf\xe9\nB=caf\xe9\n":      ".env:3: this is not UTF-8 text",
	} {
		_, err := parseEnvFile([]byte(text), ".env")
		holds(t, fmt.Sprint(err), want)
	}
}

// An env file gives the same as Windows saves it, and its error quotes none of it.
func FuzzEnvFile(f *testing.F) {
	f.Add("# a note\nexport A=hush # why\nB=\"two\nlines $A\"\nC: 'hush'")
	f.Add("A=\"hush\nhush")
	f.Fuzz(func(t *testing.T, text string) {
		text = "\n" + strings.ToValidUTF8(text, "")
		if strings.Contains(text, "\r") {
			return
		}
		plain, err := parseEnvFile([]byte(text), ".env")
		if err != nil && strings.Contains(err.Error(), "hush") {
			t.Error(err)
		}
		saved, _ := parseEnvFile([]byte("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")), ".env")
		same(t, len(plain), len(saved))
		for name, v := range plain {
			same(t, v.place+v.text, saved[name].place+saved[name].text)
		}
	})
}
