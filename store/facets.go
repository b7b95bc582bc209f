package store

import (
	"slices"

	"leather/api"
)

// facetQueries list the pairs of values that records of a kind have, in one pass over the table.
var facetQueries = map[string]struct {
	names [2]string
	query string
}{
	api.KindRun: {[2]string{"agent", "owner"},
		`SELECT DISTINCT agent, CASE WHEN owner_name = '' THEN '' ELSE owner_kind || '/' || owner_name END FROM runs`},
	api.KindHide:     {[2]string{"hideKind", "source"}, `SELECT DISTINCT kind, source FROM hides`},
	api.KindArtifact: {[2]string{"curing", "agent"}, `SELECT DISTINCT curing, agent FROM artifacts`},
}

// Facets returns, in order, every value that the stored runs, hides or artifacts have in the fields by which people filter them.
// An owner is written as Kind/name. Any other kind has none.
func (r Reader) Facets(kind string) (map[string][]string, error) {
	facets := map[string][]string{}
	of, ok := facetQueries[kind]
	if !ok {
		return facets, nil
	}
	pairs, err := list(r, func(pair *[2]string) []any { return []any{&pair[0], &pair[1]} }, of.query)
	for i, name := range of.names {
		found := []string{}
		for _, pair := range pairs {
			if pair[i] != "" {
				found = append(found, pair[i])
			}
		}
		slices.Sort(found)
		facets[name] = slices.Compact(found)
	}
	return facets, err
}
