package web

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"toolmend/internal/dataset"
	"toolmend/internal/record"
	"toolmend/internal/store"
)

// casePage is one case as a run had it, with its trials.
type casePage struct {
	*dataset.Case
	run    record.StoredRun
	trials []record.Trial
}

// loadCase reads the trials of one model, or of all.
func (s *site) loadCase(c echo.Context, model string) (page casePage, err error) {
	ctx, query := c.Request().Context(), queryOf(c)
	if query.get("case") == "" {
		return page, badRequest("name a case, with suite and case")
	}
	if page.run, err = s.findRun(ctx, query.get("run")); err != nil {
		return page, err
	}
	if page.Case, err = s.Store.Case(ctx, page.run.ID, query.get("suite"), query.get("case")); err != nil {
		return page, err
	}
	page.trials, err = s.Store.CaseTrials(ctx, page.run.ID, page.Suite, page.ID, model)
	return page, err
}

func (s *site) loadTrial(c echo.Context) (casePage, record.Trial, error) {
	query := queryOf(c)
	if query.get("id") != "" {
		return s.loadExample(c.Request().Context(), query.get("id"))
	}
	model, policy := query.get("model"), query.get("policy")
	repeat, err := query.number("repeat", 1, math.MaxInt32)
	if err != nil {
		return casePage{}, record.Trial{}, err
	}
	page, err := s.loadCase(c, model)
	if err != nil {
		return page, record.Trial{}, err
	}
	for _, trial := range page.of(model, policy) {
		if trial.Repeat == repeat {
			return page, trial, nil
		}
	}
	return page, record.Trial{}, notFound("case %q has no trial of model %q, policy %q and repeat %d", page.ID, model, policy, repeat)
}

// exampleAddress names a trial by its number, which holds in this database only.
func exampleAddress(id store.TrialID) string { return "/trial?id=" + strconv.FormatInt(int64(id), 10) }

func (s *site) loadExample(ctx context.Context, number string) (casePage, record.Trial, error) {
	id, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return casePage{}, record.Trial{}, badRequest("id must be a trial's number, not %q", number)
	}
	detail, err := s.Store.Trial(ctx, store.TrialID(id))
	if err != nil {
		return casePage{}, record.Trial{}, err
	}
	run, err := s.findRun(ctx, detail.RunID)
	return casePage{Case: detail.Case, run: run}, detail.Trial, err
}

func (s *site) trial(c echo.Context) error {
	page, trial, err := s.loadTrial(c)
	if err != nil {
		return err
	}
	return s.page(c, frame{Title: page.ID, Section: "/trials", NavQuery: params{}.with("run", page.run.ID)}, trialView(page, trial, s.commands()))
}

func (s *site) caseTrials(c echo.Context) error {
	page, err := s.loadCase(c, "")
	if err != nil {
		return err
	}
	return s.page(c, frame{Title: page.ID, Section: "/trials", NavQuery: params{}.with("run", page.run.ID)}.reloadOnChange(page.run), caseView(page))
}

// of picks the repeats of one model and policy.
func (p casePage) of(model, policy string) []record.Trial {
	return slices.DeleteFunc(slices.Clone(p.trials), func(t record.Trial) bool { return t.Model != model || t.Policy != policy })
}

func caseQuery(runID, suite, id string) params {
	return params{}.with("run", runID, "suite", suite, "case", id)
}

// trialQuery names a trial by its key, which is the same in every database that has the run.
func trialQuery(runID string, key record.TrialKey) params {
	return caseQuery(runID, key.Suite, key.Case).with("model", key.Model, "policy", key.Policy, "repeat", strconv.Itoa(key.Repeat))
}

// pruned reports whether a trial lost its transcript. One that was cut off at once never had any.
func pruned(run record.StoredRun, trial record.Trial) bool {
	return run.Pruned && len(trial.Transcript.Steps) == 0
}

// retriesOf counts a trial's retries, over all its steps.
func retriesOf(trial record.Trial) (n int) {
	for _, retry := range trial.Tally.Retries {
		n += retry.Healed.N
	}
	return n
}

func (s *site) trialJSON(c echo.Context) error {
	_, trial, err := s.loadTrial(c)
	return answer(c, trial, err)
}

func (s *site) caseJSON(c echo.Context) error {
	page, err := s.loadCase(c, "")
	return answer(c, struct {
		Run    string         `json:"run"`
		Suite  string         `json:"suite"`
		Case   *dataset.Case  `json:"case"`
		Trials []record.Trial `json:"trials"`
	}{page.run.ID, queryOf(c).get("suite"), page.Case, append([]record.Trial{}, page.trials...)}, err)
}
