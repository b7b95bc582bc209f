package secret

import "testing"

func TestASecretThatReadsLikeTextIsWeak(t *testing.T) {
	for value, weak := range map[string]bool{
		"ollama": true, "lm-studio": true, "Password123": true, "not-needed": true, "CHANGEME": true, "123456": true,
		"Bearer secret":  true,
		"sk-4f9Qz81LmXw": false, "ghp_16C7e42F292c6912E7710c8": false, "qwhfkzmxnvbaopelrtyu": false, "9f86d081884c": false,
		"none": false, // It is too short to be removed from anything.
	} {
		r := new(Resolver)
		r.Remember(value)
		if got := r.HasWeak(); got != weak {
			t.Errorf("%q: weak = %v", value, got)
		}
	}
}
