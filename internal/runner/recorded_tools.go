package runner

import (
	"context"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/loop"
	"toolmend/internal/record"
)

// recordedTools answers calls as the user's endpoint did in the recording.
type recordedTools []record.Trial

// recordedToolsFor looks in the policy's own trial first: each policy executed
// its calls anew, and an endpoint may have answered each differently.
func recordedToolsFor(policy string, trials []record.Trial) recordedTools {
	if i := slices.IndexFunc(trials, func(t record.Trial) bool { return t.Policy == policy }); i >= 0 {
		return slices.Concat(trials[i:i+1], trials)
	}
	return trials
}

func (r recordedTools) Execute(_ context.Context, calls []chat.Call) []loop.Execution {
	for _, trial := range r {
		for _, step := range trial.Transcript.Steps {
			if len(step.Executions) > 0 && slices.Equal(step.Accepted, calls) {
				return step.Executions
			}
		}
	}
	// The request that carries this was never recorded either, so the trial ends in error.
	return slices.Repeat([]loop.Execution{{Status: loop.Failed, Output: "The recording has no result for this call."}}, len(calls))
}
