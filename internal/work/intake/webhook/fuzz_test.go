package webhook

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// Any body passes with its own signature. With a changed body, or made-up headers, nothing does.
func FuzzVerify(f *testing.F) {
	f.Add(`{"id":1,"event":"x","type":"url_verification"}`, " ", "t="+stamp+",v1=,v1=00")
	f.Add("", "a", "v1, v1,AA==")
	f.Fuzz(func(t *testing.T, body, added, forged string) {
		for _, scheme := range slices.Sorted(maps.Keys(schemes)) {
			passes := func(sent map[string]string, body string) bool {
				_, err := Verify(scheme, secretFor(scheme), post(sent), []byte(body), signedAt)
				return err == nil
			}
			sent := headers(scheme, body)
			if !passes(sent, body) {
				t.Errorf("%s refused a good delivery", scheme)
			}
			if signs := scheme != "gitlab" && scheme != "bearer"; signs && added != "" && passes(sent, body+added) {
				t.Errorf("%s took a changed body", scheme)
			}
			for name := range sent {
				if !strings.HasSuffix(name, "imestamp") {
					sent[name] = forged
				}
			}
			if !strings.Contains(forged, "secret") && passes(sent, body) {
				t.Errorf("%s took %q", scheme, forged)
			}
		}
	})
}
