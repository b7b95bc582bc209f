package work

import (
	"testing"
	"time"

	"leather/api"
)

func TestAGroupsClockRunsOnlyWhileNoLegIsAlive(t *testing.T) {
	s := groupClocks{timeout: time.Minute}
	groups := []*api.Group{{Key: "g", Since: time.Unix(1, 0)}}
	overdueAfter := func(looks int, alive bool) (overdue bool) {
		for range looks {
			overdue = len(s.tick(groups, map[string]bool{"g": alive})) > 0
		}
		return overdue
	}
	if overdueAfter(5, false) || overdueAfter(100, true) || overdueAfter(6, false) {
		t.Fatal("the group is overdue after nine tenths of its timeout")
	}
	if !overdueAfter(1, false) {
		t.Fatal("the group outlasts its timeout")
	}
	groups[0].Since = time.Unix(2, 0)
	if overdueAfter(1, false) {
		t.Error("a later group with the same key took over the clock")
	}
}
