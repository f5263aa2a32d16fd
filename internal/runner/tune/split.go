package tune

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
)

const (
	// MinCases leaves ten unseen. Five of them must flip for any gain to be proved.
	MinCases = 20
	// maxSearchCases is enough to rank edits. The rest of a large suite serves the proof.
	maxSearchCases = 150
)

// requestKey is the same for cases in which the user says the same.
func requestKey(c *dataset.Case) string {
	var said []string
	for _, message := range c.Messages {
		if message.Role == chat.User {
			said = append(said, strings.Fields(strings.ToLower(message.Content))...)
		}
	}
	return cmp.Or(strings.Join(said, " "), c.ID)
}

// split deals the ids of the graded cases into two parts, each in seeded order.
// Cases with the same request stay together, or an example would give an unseen one away.
func split(cases map[string]*dataset.Case, seed int) (search, unseen []string, _ error) {
	groups := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(cases)) {
		if c := cases[id]; c.Expectation() != nil {
			key := jsonval.Hash(fmt.Append(nil, seed, "\x00", requestKey(c)))
			groups[key] = append(groups[key], id)
		}
	}
	if len(groups) < MinCases {
		return nil, nil, fmt.Errorf("tuning needs %d more cases: the suite has %d different requests with an expectation, and it takes %d to prove even a large gain",
			MinCases-len(groups), len(groups), MinCases)
	}
	for i, key := range slices.Sorted(maps.Keys(groups)) {
		if i < len(groups)/2 && len(search) < maxSearchCases {
			search = append(search, groups[key]...)
		} else {
			unseen = append(unseen, groups[key]...)
		}
	}
	return search, unseen, nil
}
