package gate

import (
	"cmp"
	"context"

	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// explainFlips gives the first flips of each direction their Reason, from the side that failed more.
func (j *join) explainFlips(ctx context.Context, c *Comparison, limit int) error {
	given := map[Direction]int{}
	for i := range c.Flips {
		flip := &c.Flips[i]
		if given[flip.Direction]++; given[flip.Direction] > limit {
			continue
		}
		side, arm, when := nextSide, c.New, ""
		if flip.Direction == Better {
			side, arm, when = baseSide, c.Base, "before: "
		}
		trials, err := j.trialsBehind(ctx, flip, side, arm)
		if err != nil {
			return err
		}
		for _, trial := range trials {
			if reason := whyItFailed(trial, flip.Rates[0].Rate); reason != "" {
				flip.Reason = when + reason
				break
			}
		}
	}
	return nil
}

// trialsBehind reads transcripts only where whyItFailed quotes them, or the case must be graded again.
func (j *join) trialsBehind(ctx context.Context, flip *Flip, side int, arm Arm) ([]record.Trial, error) {
	if rate := flip.Rates[0].Rate; j.regraded[flip.CaseID] || rate != metrics.Right && rate != metrics.Invented {
		return j.transcripts(ctx, flip.CaseID, side, arm)
	}
	return j.trials(ctx, casePair{CaseID: flip.CaseID}, side, arm)
}

// whyItFailed is empty for a trial that does not count against the rate.
func whyItFailed(trial record.Trial, rate metrics.Measure) string {
	if !counted(trial) || rate.Failures(rate.InCase(new(trial.Tally.Counts()))) == 0 {
		return ""
	}
	switch issue := firstIssue(trial); {
	case rate == metrics.Right || rate == metrics.Invented:
		return trial.Reason
	case rate == metrics.Missed || rate == metrics.UngradedNoCall:
		return "the first reply made no call"
	case rate == metrics.Validity || issue == "":
		return cmp.Or(issue, trial.Transcript.Detail)
	case rate == metrics.Dropped:
		return "the model gave the call up; " + issue
	default:
		return cmp.Or(trial.Transcript.Detail, "never corrected; "+issue)
	}
}

// firstIssue is empty for a pruned trial.
func firstIssue(trial record.Trial) string {
	for _, step := range trial.Transcript.Steps {
		for _, call := range step.Attempts[0].Calls {
			if len(call.Issues) > 0 {
				return "first attempt, " + call.Tool + ": " + call.Issues[0].Message
			}
		}
	}
	return ""
}
