package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"leather/api"
)

// Ratings is woken when a rating is given, changed or withdrawn.
const Ratings Topic = "ratings"

// ErrNotEnded means that a run has no answer to rate yet.
var ErrNotEnded = errors.New("has not ended, so it cannot be rated yet")

// ratedRuns selects the families of the rated runs. The root of a subagent may be an agent step, which has a root of its own.
const ratedRuns = `SELECT family FROM ratings
	UNION SELECT id FROM runs WHERE root <> '' AND root IN (
		SELECT family FROM ratings UNION SELECT id FROM runs WHERE root <> '' AND root IN (SELECT family FROM ratings))`

// ratedHides selects the inputs of those runs, and the parts that came with them.
const ratedHides = `SELECT source FROM lineage WHERE product IN (` + ratedRuns + `)
	UNION SELECT product FROM lineage WHERE source IN (SELECT source FROM lineage WHERE product IN (` + ratedRuns + `))`

// Rate stores a rating in place of its rater's earlier one, and sets its time. It fails with [ErrNotFound] or [ErrNotEnded].
func (s *Store) Rate(ctx context.Context, rating *api.Rating) error {
	return s.update(ctx, func(tx *txn) error {
		run, err := tx.Run(rating.Run)
		if err != nil {
			return err
		}
		if !run.Phase.Final() {
			return fmt.Errorf("%s %w", run.Ref(), ErrNotEnded)
		}
		family, err := tx.familyOf(run)
		if err != nil {
			return err
		}
		rating.RatedAt = tx.now
		tx.touch(Ratings)
		tx.touch(Records)
		return tx.exec(`INSERT INTO ratings VALUES (?,?,?,?,?,?,?,?) ON CONFLICT (run, rater) DO UPDATE SET
			rated_by = excluded.rated_by, verdict = excluded.verdict, expected = excluded.expected, note = excluded.note,
			rated_at = excluded.rated_at`,
			rating.Run, rating.Rater, rating.By, rating.Verdict, rating.Expect, rating.Note, micros(rating.RatedAt), family)
	})
}

// familyOf returns the name of the run at the top of a run's family, even if that has expired.
func (r Reader) familyOf(run *api.Run) (string, error) {
	if run.Root == "" || run.Root == run.Name {
		return run.Name, nil
	}
	root, err := r.Run(run.Root)
	if errors.Is(err, ErrNotFound) {
		return run.Root, nil
	}
	if err != nil {
		return "", err
	}
	return r.familyOf(root)
}

// WithdrawRating removes a rater's rating of a run, or with "" everyone's. It fails with [ErrNotFound] if there is none.
func (s *Store) WithdrawRating(ctx context.Context, run, rater string) error {
	var w where
	w.add(true, "run = ?", run)
	w.add(rater != "", "rater = ?", rater)
	return s.update(ctx, func(tx *txn) error {
		removed, err := tx.change(`DELETE FROM ratings WHERE TRUE`+w.sql, w.args...)
		if err == nil && removed == 0 {
			return fmt.Errorf("a rating of run/%s to withdraw was %w", run, ErrNotFound)
		}
		tx.touch(Ratings)
		tx.touch(Records)
		return err
	})
}

// RatingsOf lists the ratings of a run, newest first.
func (r Reader) RatingsOf(run string) ([]*api.Rating, error) {
	return list(r, ratingColumns, selectRatings+` WHERE run = ? ORDER BY rated_at DESC, rater`, run)
}

const selectRatings = `SELECT run, rater, rated_by, verdict, expected, note, rated_at FROM ratings`

func ratingColumns(one *api.Rating) []any {
	return []any{&one.Run, &one.Rater, &one.By, &one.Verdict, &one.Expect, &one.Note, timeColumn{&one.RatedAt}}
}

// RatingFilter picks ratings. A field that is unset picks all.
type RatingFilter struct {
	// Agent picks those that count for it, as in [Reader.RatingCounts].
	Agent   string
	Verdict string
	// Before leaves out those given at that time or later.
	Before time.Time
}

// NewestRatings lists the last ratings that a filter picks. A limit of 0 is all.
func (r Reader) NewestRatings(f RatingFilter, limit int) ([]*api.Rating, error) {
	var w where
	w.add(f.Agent != "", `run IN (SELECT rated FROM (`+judgedRuns+`) AS pairs JOIN runs ON runs.id = judged WHERE agent = ?)`, f.Agent)
	w.add(f.Verdict != "", "verdict = ?", f.Verdict)
	w.add(!f.Before.IsZero(), "rated_at < ?", micros(f.Before))
	query := selectRatings + ` WHERE TRUE` + w.sql + ` ORDER BY rated_at DESC, run, rater LIMIT ?`
	return list(r, ratingColumns, query, append(w.args, cmp.Or(limit, math.MaxInt32))...)
}

// RatedRuns lists the runs of an Agent, or the runs of steps of another resource, that have a rating of their own, oldest first.
func (r Reader) RatedRuns(of api.Ref) ([]*api.Run, error) {
	var w where
	w.add(of.Kind == api.KindAgent, "agent = ?", of.Name)
	w.add(of.Kind != api.KindAgent, "agent = '' AND owner_kind = ? AND owner_name = ?", of.Kind, of.Name)
	return list(r, runColumns, selectRuns+` WHERE id IN (SELECT run FROM ratings)`+w.sql+` ORDER BY seq`, w.args...)
}

// RatingCount counts the rated runs of a revision of an agent, or if Agent is empty, of the steps of Owner.
type RatingCount struct {
	Agent string
	Owner api.Ref
	api.RevisionRatings
}

// judgedRuns pairs each rating with the runs that it counts for. That of a run of steps also counts for the agent steps
// that have ended as it did, but not for an agent that has been rated in it by itself.
const judgedRuns = `SELECT run AS rated, run AS judged, verdict FROM ratings
	UNION ALL SELECT ratings.run, child.id, verdict FROM ratings
	JOIN runs AS whole ON whole.id = ratings.run
	JOIN runs AS child ON child.parent = whole.id AND child.parent <> '' AND child.step <> '' AND child.phase = whole.phase
	WHERE NOT EXISTS (SELECT 1 FROM runs AS own JOIN ratings AS exact ON exact.run = own.id
		WHERE own.parent = whole.id AND own.parent <> '' AND own.agent = child.agent)`

// RatingCounts counts the runs that began since a time, of one agent or with "" of all. The revision that ran last is first.
// However many people have rated a run, and however often an agent ran in it, it counts once for a revision.
func (r Reader) RatingCounts(agent string, since time.Time) ([]*RatingCount, error) {
	var w where
	w.add(agent != "", "agent = ?", agent)
	w.add(!since.IsZero(), "created_at >= ?", micros(since))
	return list(r, func(c *RatingCount) []any {
		return []any{&c.Agent, &c.Owner.Kind, &c.Owner.Name, &c.Revision, &c.Good, &c.Bad}
	}, `SELECT agent, of_kind, of_name, revision, count(*) - count(bad), count(bad) FROM (
		SELECT agent, revision, max(seq) AS newest, max(CASE WHEN verdict = '`+api.RatedBad+`' THEN 1 END) AS bad,
			max(CASE WHEN agent = '' THEN owner_kind ELSE '' END) AS of_kind,
			max(CASE WHEN agent = '' THEN owner_name ELSE '' END) AS of_name
		FROM (`+judgedRuns+`) AS pairs JOIN runs ON runs.id = judged WHERE TRUE`+w.sql+` GROUP BY rated, agent, revision
	) AS verdicts GROUP BY agent, of_kind, of_name, revision ORDER BY max(newest) DESC`, w.args...)
}
