package skill

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"leather/api"
	"leather/internal/agent/tools"
)

// A page of the list is about 700 tokens at most, which a small window can hold.
const (
	pageSize     = 12
	summaryBytes = 200
)

var listTool = tools.Builtin{
	Name: "list_skills", Description: "List the skills, or search them, best match first.", Idempotent: true, Call: list,
	Schema: json.RawMessage(`{"type":"object","properties":{"query":{"type":"string","description":"Words to look for"},` +
		`"source":{"type":"string"},"page":{"type":"integer"}}}`),
}

func list(ctx context.Context, raw json.RawMessage) (string, error) {
	var args struct {
		Query, Source string
		Page          tools.Count
	}
	if err := decode(raw, &args); err != nil {
		return "", err
	}
	all, _ := tools.LibraryOf(ctx).OnDemand()
	if len(all) == 0 {
		return "There are no skills.", nil
	}
	found := search(slices.DeleteFunc(slices.Clone(all), func(s *api.Skill) bool {
		return args.Source != "" && s.Labels[api.SourceLabel] != args.Source
	}), args.Query)
	if len(found) == 0 {
		return fmt.Sprintf("None of the %d skills matches. Try other words, or no arguments.", len(all)), nil
	}
	page := max(int(args.Page), 1)
	pages := (len(found) + pageSize - 1) / pageSize
	if page > pages {
		return "", fmt.Errorf("there is no page %d; the last is %d", page, pages)
	}
	var out strings.Builder
	for _, s := range found[(page-1)*pageSize : min(page*pageSize, len(found))] {
		label := s.Labels[api.SourceLabel]
		if label != "" {
			label = " [" + label + "]"
		}
		fmt.Fprintf(&out, "- %s%s: %s\n", s.Name, label, tools.Summary(s, summaryBytes))
	}
	if pages > 1 {
		fmt.Fprintf(&out, "Page %d of %d; %d skills.\n", page, pages, len(found))
	}
	return out.String(), nil
}

// search ranks skills by the words of a query that they hold. A word counts for
// more in a name, and for less the more skills have it, so a whole sentence works as a query.
func search(skills []*api.Skill, query string) []*api.Skill {
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	if len(words) == 0 {
		return skills
	}
	score := map[*api.Skill]float64{}
	for _, word := range words {
		hits := map[*api.Skill]float64{}
		for _, s := range skills {
			if holds(s.Name, word) {
				hits[s] = 2
			} else if holds(s.Spec.Description, word) {
				hits[s] = 1
			}
		}
		for s, weight := range hits {
			score[s] += weight / float64(len(hits))
		}
	}
	skills = slices.DeleteFunc(skills, func(s *api.Skill) bool { return score[s] == 0 })
	slices.SortStableFunc(skills, func(a, b *api.Skill) int { return cmp.Compare(score[b], score[a]) })
	return skills
}

func holds(text, word string) bool {
	if len(word) > 3 {
		word = strings.TrimSuffix(word, "s")
	}
	return strings.Contains(strings.ToLower(text), word)
}
