package memory

import "testing"

func TestATrimFollowsEachBurstOnce(t *testing.T) {
	var rest restDetector
	var total uint64
	for _, step := range []struct {
		what      string
		allocated uint64
		want      bool
	}{
		{"starting", 100 << 20, false},
		{"still busy", 1 << 20, false},
		{"at rest", 1 << 10, true},
		{"still at rest", 1 << 10, false},
		{"a little work", 1 << 20, false},
		{"at rest after too little", 0, false},
		{"a little more", 1 << 20, false},
		{"at rest after enough", 0, true},
	} {
		total += step.allocated
		if rest.trimDue(total) != step.want {
			t.Errorf("%s: want due to be %v", step.what, step.want)
		}
	}
}
