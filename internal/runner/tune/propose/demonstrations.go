package propose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
)

// A small model heeds a sentence of advice little, and imitates much. So one edit
// shows it a set of requests, each with the whole reply that it should get.

const (
	// A set has at most maxShown examples, of which maxShownMisses are cases that were missed.
	maxShown, maxShownMisses = 14, 8
	// minShown is the fewest that make a set. Fewer are offered as sentences.
	minShown = 4
	// maxShownReply keeps a long reply in text from being shown.
	maxShownReply = 160
)

// demonstrations are examples of missed cases, and of right ones of every kind, so that
// the model does not lean towards one tool or stop asking. At least half of the
// missed cases are left out, to try the set on.
func (p *proposer) demonstrations() (text string, quoted []string) {
	missed := where(p.trials, func(trial Trial) bool { return len(trial.Misses) > 0 })
	shown := spread(missed, min(maxShownMisses, len(missed)/2), func(trial Trial) string {
		miss := trial.Misses[0]
		return fmt.Sprint(miss.Tool, "\x00", miss.Field, "\x00", miss.Kind)
	})
	if len(shown) == 0 {
		return "", nil
	}
	right := where(p.trials, func(trial Trial) bool { return trial.Grade == grade.Right })
	shown = append(shown, spread(right, min(maxShown-len(shown), (len(right)+1)/2), func(trial Trial) string {
		if len(trial.Accepted) == 0 {
			return fmt.Sprint(trial.Case.Expect.NeedsQuestion())
		}
		return trial.Accepted[0].Name
	})...)
	if len(shown) < minShown {
		return "", nil
	}
	// The order of hashes mixes the kinds, since a model leans towards what it read last.
	slices.SortFunc(shown, func(a, b Trial) int {
		return cmp.Compare(jsonval.Hash([]byte(a.Case.ID)), jsonval.Hash([]byte(b.Case.ID)))
	})
	var examples []string
	for _, trial := range shown {
		reply := rightReply(trial)
		examples = append(examples, fmt.Sprintf("User%s: %s\nAssistant: %s", dayOf(trial.Case, reply, " (on %s)"), requestOf(trial.Case), reply))
		quoted = append(quoted, trial.Case.ID)
	}
	return demonstrationsBegin + strings.Join(examples, "\n\n") + "\n</examples>", quoted
}

const demonstrationsBegin = "<examples>\n"

// spread takes up to limit trials that can be shown, one of each kind in turn, the commonest kind first.
func spread(trials []Trial, limit int, kindOf func(Trial) string) (taken []Trial) {
	var kinds [][]Trial
	for _, trial := range where(trials, canShow) {
		if i := slices.IndexFunc(kinds, func(kind []Trial) bool { return kindOf(kind[0]) == kindOf(trial) }); i >= 0 {
			kinds[i] = append(kinds[i], trial)
		} else {
			kinds = append(kinds, []Trial{trial})
		}
	}
	slices.SortStableFunc(kinds, func(a, b []Trial) int { return len(b) - len(a) })
	for turn := 0; len(kinds) > 0 && turn < len(kinds[0]); turn++ {
		for _, kind := range kinds {
			if turn < len(kind) && len(taken) < limit {
				taken = append(taken, kind[turn])
			}
		}
	}
	return taken
}

func canShow(trial Trial) bool {
	request, reply := requestOf(trial.Case), rightReply(trial)
	return request != "" && reply != "" && !strings.Contains(strings.ToLower(request+reply), "</examples>")
}

// rightReply is a first reply that the grader takes, with calls in the tags that most
// small models are trained on. It is empty if there is none to show.
func rightReply(trial Trial) string {
	expect := trial.Case.Expect.Alternatives()[0]
	if trial.Grade == grade.Right && len(trial.Accepted) == 0 {
		if text := strings.Join(strings.Fields(trial.Answer), " "); len(text) <= maxShownReply {
			return text
		}
		return ""
	}
	// The later calls of a run-through may rest on the results of earlier ones.
	if expect.NeedsText() || trial.Case.RunThrough && len(expect.Calls) > 1 {
		return ""
	}
	var tagged []string
	for _, call := range rightCalls(trial) {
		tagged = append(tagged, fmt.Sprintf("<tool_call>\n{\"name\": %s, \"arguments\": %s}\n</tool_call>", jsonval.Encode(call.Name), inSchemaOrder(trial, call)))
	}
	return strings.Join(tagged, "\n")
}

// inSchemaOrder writes arguments as a model does, in the order of the tool's fields.
func inSchemaOrder(trial Trial, call chat.Call) string {
	declared := trial.Case.Tools.Lookup(call.Name).Schema().Properties()
	fields := jsonval.Raw(call.Arguments).Fields()
	keys := slices.Sorted(maps.Keys(fields))
	slices.SortStableFunc(keys, func(a, b string) int { return slices.Index(declared, a) - slices.Index(declared, b) })
	for i, key := range keys {
		keys[i] = jsonval.Encode(key) + ": " + string(fields[key])
	}
	return "{" + strings.Join(keys, ", ") + "}"
}
