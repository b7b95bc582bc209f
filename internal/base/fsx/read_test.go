package fsx

import (
	"strings"
	"testing"
)

func TestReadTakesTheLimitAndNoMore(t *testing.T) {
	if data, err := Read(strings.NewReader(strings.Repeat("x", 1<<20)), "it", 1); err != nil || len(data) != 1<<20 {
		t.Errorf("at the limit: %d bytes, %v", len(data), err)
	}
	if _, err := ReadFile("/dev/zero", 1); err == nil || err.Error() != "/dev/zero is larger than the limit of 1 MiB" {
		t.Errorf("an endless file: %v", err)
	}
}
