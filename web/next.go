package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"toolmend/internal/config"
	"toolmend/internal/grade"
	"toolmend/internal/metrics"
	"toolmend/internal/store"
)

// stepsShown is how many of the largest losses get advice.
const stepsShown = 3

// nextStep is something to try against one loss.
type nextStep struct {
	loss   string
	trials int
	advice string
	// example is the commonest miss of that kind at a tool, if any.
	example grade.Miss
}

// nextSteps suggests a change for each of a result's largest losses.
func (s *site) nextSteps(ctx context.Context, sc scope, result metrics.Result) (steps []nextStep, err error) {
	policy := policyNamed(sc.run, result.Policy)
	for _, loss := range grade.Losses {
		if trials := result.Losses[loss]; trials > 0 && loss != grade.LossUnknown {
			steps = append(steps, nextStep{loss: loss, trials: trials, advice: adviceAgainst(loss, policy)})
		}
	}
	slices.SortStableFunc(steps, func(a, b nextStep) int { return cmp.Compare(b.trials, a.trials) })
	steps = steps[:min(stepsShown, len(steps))]
	for i, step := range steps {
		groups, err := s.misses(ctx, sc, result, store.MissQuery{Kind: grade.MissKind(step.loss), Limit: 3, Examples: 1})
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(groups, func(g store.MissGroup) bool { return g.Tool != "" }); at >= 0 {
			steps[i].example = groups[at].Examples[0].Miss
		}
	}
	return steps, nil
}

// adviceAgainst names a setting that the policy lacks, or else what to reword.
func adviceAgainst(loss string, policy config.Policy) string {
	unless := func(set bool, setting, does, otherwise string) string {
		if set {
			return otherwise
		}
		return fmt.Sprintf("Use a policy with %s, such as best, which %s.", setting, does)
	}
	switch grade.MissKind(loss) {
	case grade.MissNoCall:
		return unless(policy.SecondLook, "second_look", "drafts the call that was not made",
			"Say in the tool's description when to call it, and mark it read_only if it changes nothing.")
	case grade.MissWrongTool:
		return "Say in each tool's description what sets it apart from the one chosen instead."
	case grade.MissNotAccepted:
		return unless(policy.Repair && policy.Retries > 0, "repair and retries", "mends a call that fails",
			"Put an example of a valid value in the description of the field that fails.")
	case grade.MissInvented:
		return unless(policy.ActOnDoubts, "act_on_doubts", "asks the user for a value that was never said",
			"Tell the model in the system prompt to ask for a value that the user did not give.")
	case grade.MissExtraCall:
		return "Say in the tool's description when not to call it."
	case grade.MissMissing:
		return "Say in the field's description which words of the user fill it."
	case grade.MissWrongValue:
		return "Give the field's unit or format in its description, with an example."
	case grade.MissExtra:
		return unless(policy.ActOnDoubts, "act_on_doubts", "questions a value that nobody asked for",
			"Say in the field's description to leave it out unless the user asks for it.")
	}
	return "Say in the system prompt what an answer or a question must tell the user."
}
