package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report/view"
)

// footnotes numbers caveats in the order of their first use.
type footnotes []string

func (f *footnotes) mark(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains(*f, text) {
		*f = append(*f, text)
	}
	return fmt.Sprintf("[%d]", slices.Index(*f, text)+1)
}

func (f *footnotes) lines() []string {
	lines := make([]string, len(*f))
	for i, text := range *f {
		lines[i] = fmt.Sprintf("[%d] %s", i+1, text)
	}
	return lines
}

// markRun adds the footnotes that apply to the whole run, and returns their marks.
func (f *footnotes) markRun(run record.StoredRun) (marks string) {
	if run.Status != record.Complete {
		state := map[record.Status]string{record.Running: "is still running", record.Died: "died, and is incomplete"}[run.Status]
		marks += f.mark("The run %s: %s of %s are done.", cmp.Or(state, "is incomplete"), view.Count(run.Done), view.Plural(run.Planned(), "trial"))
	}
	if missing := run.MissingShards(); len(missing) > 0 {
		name := func(shard int) string { return fmt.Sprintf("%d/%d", shard, run.ShardCount) }
		marks += f.mark("Missing shards: %s.", listFirst(missing, 20, name))
	}
	if run.PlaybackOf != "" {
		marks += f.mark("Recorded: no model was called. The replies are those of run %s, made on %s.",
			run.PlaybackOf, run.RecordedAt.UTC().Format(time.DateOnly))
	}
	return marks
}

func (f *footnotes) markRow(r metrics.Result) (marks string) {
	if r.Errors() > 0 {
		marks += f.mark("%s of %s ended in error, and count in no rate.", view.Count(r.Errors()), view.Plural(r.Trials, "trial"))
	}
	if r.PolicyOnly > 0 {
		marks += f.mark("%s passed without a model call, which speaks for the policy and not for the model.", view.Plural(r.PolicyOnly, "replay trial"))
	}
	if n := r.Outcomes[string(loop.Rescued)]; n > 0 {
		marks += f.mark("A second look rescued %s. A first attempt without a call still counts as missed.", view.Plural(n, "trial"))
	}
	if n := r.Outcomes[string(loop.Revised)]; n > 0 {
		marks += f.mark("The loop revised a valid call in %s, after a doubt. That leaves validity as it is.", view.Plural(n, "trial"))
	}
	if n := r.Flags[grade.OutOfSteps]; n > 0 {
		marks += f.mark("%s ran out of steps. The fallback rate counts only failed calls.", view.Plural(n, "trial"))
	}
	if cost := r.EscalationCost; cost.Replies > 0 {
		marks += f.mark("The stronger model healed %s. Its %s took %s and %s in all, which the costs include.",
			view.Plural(r.Outcomes[string(loop.Escalated)], "trial"), view.Plural(cost.Replies, "attempt"), view.Plural(cost.Tokens(), "token"), view.Duration(cost.LatencyMS))
	}
	return marks
}
