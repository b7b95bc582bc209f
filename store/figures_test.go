package store

import (
	"testing"
	"time"

	"leather/api"
)

func TestFiguresCountEachWaitForAPersonOnce(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s := openAt(t, at)
		begin := time.Now().Add(-time.Hour).Truncate(time.Second)
		minute := func(n int) time.Time { return begin.Add(time.Duration(n) * time.Minute) }
		runs := []struct {
			name, root       string
			from, to, waited int
		}{
			{"steps", "", 0, 50, 25}, {"step", "steps", 1, 30, 15}, {"subagent", "step", 2, 13, 10},
			{"done meanwhile", "steps", 1, 5, 0}, {"later", "steps", 31, 49, 10}, {"stranger", "", 0, 50, 0},
		}
		for _, r := range runs {
			run := api.Run{Header: api.NewHeader(api.KindRun, r.name), Agent: r.name, Parent: r.root, Root: r.root}
			run.CreationTimestamp = minute(r.from)
			s.start(run, "")
			s.write(func(tx *txn) error {
				return tx.exec(`UPDATE runs SET finished_at = ? WHERE id = ?`, micros(minute(r.to)), r.name)
			})
		}
		for call, span := range map[string][2]int{"first": {3, 13}, "in line": {8, 18}, "apart": {35, 45}} {
			s.write(func(tx *txn) error {
				a := &api.Approval{Run: "steps", Call: call}
				a.CreationTimestamp = minute(span[0])
				if err := tx.addApproval(a); err != nil {
					return err
				}
				return tx.exec(`UPDATE approvals SET decided_at = ? WHERE id = ?`, micros(minute(span[1])), a.Name)
			})
		}
		all, err := s.Read(t.Context()).Figures(FiguresFilter{})
		s.must(err)
		waits := map[string]time.Duration{}
		for _, f := range all {
			waits[f.Agent] = f.Waited
		}
		for _, r := range runs {
			alone, err := s.Read(t.Context()).Figures(FiguresFilter{Run: r.name})
			s.must(err)
			if want := time.Duration(r.waited) * time.Minute; waits[r.name] != want || alone[0].Waited != want {
				t.Errorf("%s has waited %s, and read alone %s; want %s", r.name, waits[r.name], alone[0].Waited, want)
			}
		}
	})
}
