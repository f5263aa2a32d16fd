package store

import "context"

// maxChoices is the length of each list of Choices.
const maxChoices = 1000

// Choices are the values that filters offer, each list sorted.
type Choices struct {
	Models, Policies, Suites, Tags, Tools, Fields []string
}

// Choices lists what one run has, or all runs if runID is empty. A tool narrows
// Fields to its own.
func (s *Store) Choices(ctx context.Context, runID, tool string) (choices Choices, err error) {
	var key runKey
	if runID != "" {
		if key, err = findKey(ctx, s.db, runID); err != nil {
			return choices, err
		}
	}
	lists := map[dimension]*[]string{
		byModel: &choices.Models, byPolicy: &choices.Policies, bySuite: &choices.Suites,
		byTag: &choices.Tags, byTool: &choices.Tools, byField: &choices.Fields,
	}
	for d, list := range lists {
		// Only fields belong to a tool, so only they can need sorting.
		scope, owner := `tool = ?3`, ""
		if d == byField && tool == "" {
			scope = `?3 = ?3`
		} else if d == byField {
			owner = tool
		}
		*list, err = allRows(ctx, s.db, scanOne[string],
			`SELECT DISTINCT value FROM choices WHERE run = ?1 AND dimension = ?2 AND `+scope+` ORDER BY value LIMIT +?4`, key, d, owner, maxChoices)
		if err != nil {
			return choices, err
		}
	}
	return choices, nil
}
