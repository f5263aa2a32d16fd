package report

import (
	"context"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/gate"
	"toolmend/internal/record"
)

// detailedFlips is how many worse cases of a comparison are shown whole. The rest are only named.
const detailedFlips = 300

// worseCase is a case that got worse, with the trial that shows it.
type worseCase struct {
	gate.Flip
	prompt string
	expect *dataset.Expect
	trial  *record.Trial
}

// worseCases reads every case that a comparison found worse.
func (s runResults) worseCases(ctx context.Context, c gate.Comparison) (cases []worseCase, err error) {
	for _, flip := range c.Flips {
		if flip.Direction != gate.Worse {
			continue
		}
		worse := worseCase{Flip: flip}
		if len(cases) < detailedFlips {
			err = s.readWorseCase(ctx, c.New, &worse)
		}
		if err != nil {
			return nil, err
		}
		cases = append(cases, worse)
	}
	return cases, nil
}

func (s runResults) readWorseCase(ctx context.Context, arm gate.Arm, worse *worseCase) error {
	c, err := s.Store.Case(ctx, s.Run.ID, worse.Suite, worse.Case)
	if err != nil {
		return err
	}
	worse.expect = c.Expect
	for _, message := range c.Messages {
		if message.Role == chat.User {
			worse.prompt = message.Content
		}
	}
	trials, err := s.Store.CaseTrials(ctx, s.Run.ID, worse.Suite, worse.Case, arm.Model)
	trials = slices.DeleteFunc(trials, func(t record.Trial) bool { return t.Policy != arm.Policy || t.Extra })
	if rate := worse.Rates[0].Rate; len(trials) > 0 {
		failed := slices.IndexFunc(trials, func(t record.Trial) bool { return rate.Failures(rate.InCase(new(t.Tally.Counts()))) > 0 })
		worse.trial = &trials[max(failed, 0)]
	}
	return err
}
