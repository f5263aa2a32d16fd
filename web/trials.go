package web

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
	"toolmend/internal/text/sheet"
)

const (
	pageSize = 50
	// allRuns, in place of a run, lists the trials of every run. So does the
	// word "all", unless that is the id of a run.
	allRuns = "*"
	// maxDownload bounds the rows of a CSV of trials, which is built in memory.
	maxDownload = 200_000
	maxSearch   = 1000
)

var (
	trialFlags = append(slices.Clone(loop.Flags), grade.OutOfSteps)
	recoveries = []loop.Recovery{loop.ByRetry, loop.ByAlternate, loop.ByPartial, loop.ByMessage, loop.ByEnding}
)

// trialsPage is one page of a filtered list. Its run is the zero Run for all runs.
type trialsPage struct {
	query  params
	run    record.StoredRun
	filter store.TrialFilter
	store.TrialPage
	// figure, if set, is what the link to the list counted. counts has each trial's share, and sum the whole.
	figure  *figure
	counts  map[store.TrialID]metrics.Count
	sum     metrics.Count
	recent  []record.RunHeading
	choices store.Choices
}

func readFilter(query params) (f store.TrialFilter, err error) {
	f = store.TrialFilter{
		Model: query.get("model"), Policy: query.get("policy"), Suite: query.get("suite"), Case: query.get("case"), Tag: query.get("tag"),
		Tool: query.get("tool"), Field: query.get("field"), Text: query.get("q"), MissKey: query.get("example"),
	}
	if len(f.Text) > maxSearch {
		return f, badRequest("a search may be %d bytes long at most", maxSearch)
	}
	var failed string
	var faults [12]error
	f.Cases, faults[0] = query.caseKind()
	f.Outcome, faults[1] = oneOf(query, "outcome", loop.Outcomes)
	f.Grade, faults[2] = oneOf(query, "grade", grade.Grades)
	f.Flag, faults[3] = oneOf(query, "flag", trialFlags)
	f.Kind, faults[4] = oneOf(query, "kind", store.IssueKinds)
	f.Rate, faults[5] = oneOf(query, "rate", metrics.MeasuresAt(metrics.OfResult|metrics.OfTool))
	f.Part, faults[6] = oneOf(query, "part", []store.Part{store.Hits, store.Misses})
	f.Recovery, faults[7] = oneOf(query, "recovery", recoveries)
	f.Retry, faults[8] = query.number("retry", 0, math.MaxInt32)
	failed, faults[9] = oneOf(query, "failed", []string{"1"})
	f.Miss, faults[10] = oneOf(query, "miss", grade.MissKinds)
	f.Loss, faults[11] = oneOf(query, "loss", grade.Losses)
	f.Failed = failed != "" || len(query.only(issueFilters...)) > 0
	return f, cmp.Or(faults[:]...)
}

func (s *site) loadTrials(ctx context.Context, query params) (p trialsPage, err error) {
	p.query = query
	if p.filter, err = readFilter(query); err != nil {
		return p, err
	}
	if p.run, err = s.findListedRun(ctx, query.get("run")); err != nil {
		return p, err
	}
	// The list stays with its run when the next one starts.
	p.filter.Run, p.query = p.run.ID, query.with("run", cmp.Or(p.run.ID, allRuns))
	size, err := query.number("limit", pageSize, store.MaxPageSize)
	if err != nil {
		return p, err
	}
	after, err := query.number("after", 0, math.MaxInt)
	if err != nil {
		return p, err
	}
	if p.figure, err = s.figureOf(ctx, p); err != nil {
		return p, err
	}
	if p.TrialPage, err = s.Store.ListTrials(ctx, p.filter, store.TrialID(after), size); err != nil || p.figure == nil {
		return p, err
	}
	err = s.count(ctx, &p, store.TrialID(after), size)
	return p, err
}

// findListedRun is findRun for a list of trials. The zero Run stands for every run.
func (s *site) findListedRun(ctx context.Context, ref string) (record.StoredRun, error) {
	if ref == allRuns {
		return record.StoredRun{}, nil
	}
	run, err := s.findRun(ctx, ref)
	if ref == "all" && run.ID != ref && (err == nil || errors.Is(err, store.ErrNotFound)) {
		return record.StoredRun{}, nil
	}
	return run, err
}

func (s *site) trials(c echo.Context) error {
	ctx := c.Request().Context()
	p, err := s.loadTrials(ctx, queryOf(c))
	if errors.Is(err, errNoRuns) {
		return s.welcome(c, "/trials")
	} else if err != nil {
		return err
	}
	if p.recent, err = s.Store.RecentRuns(ctx, recentRuns); err != nil {
		return err
	}
	if p.choices, err = s.Store.Choices(ctx, p.run.ID, p.filter.Tool); err != nil {
		return err
	}
	f := frame{Title: "Trials", Section: "/trials", NavQuery: p.query.only("cases"), Address: p.query.at("/trials")}
	if p.run.ID != "" {
		f.NavQuery = p.query.only("run", "cases")
		f = f.reloadOnChange(p.run)
	}
	return s.page(c, f, trialsView(p))
}

// unpaged is the query of the whole list, from its start.
func (p trialsPage) unpaged() params { return p.query.with("after", "") }

func (p trialsPage) cursor() string {
	if p.Next == 0 {
		return ""
	}
	return strconv.FormatInt(int64(p.Next), 10)
}

// pages gives the addresses of the first and the next page, where those are other pages.
func pages(path string, unpaged params, key, current, next string) (firstPage, nextPage string) {
	if current != "" {
		firstPage = unpaged.at(path)
	}
	if next != "" {
		nextPage = unpaged.with(key, next).at(path)
	}
	return firstPage, nextPage
}

// sides are the tabs that split a rate's trials, if the list is behind one.
func (p trialsPage) sides() (view.Definition, []option) {
	if info := p.filter.Rate.Info(); info.Key != "" {
		return view.Definition{Key: string(info.Key), Label: info.Label}, []option{{"", "All"}, {string(store.Hits), info.InK}, {string(store.Misses), info.NotInK}}
	}
	if p.filter.Retry > 0 {
		return view.RetryYield, []option{{"", "All"}, {string(store.Hits), "Healed"}, {string(store.Misses), "Not healed"}}
	}
	return view.Definition{}, nil
}

// trialsTable answers with one page as JSON, and with every page from there on as CSV.
func (s *site) trialsTable(c echo.Context) (table, error) {
	ctx := c.Request().Context()
	p, err := s.loadTrials(ctx, queryOf(c))
	body := struct {
		Trials []store.TrialSummary `json:"trials"`
		Total  *int                 `json:"total"`
		Next   string               `json:"next,omitempty"`
	}{Trials: append([]store.TrialSummary{}, p.Trials...), Next: p.cursor()}
	if p.Total >= 0 {
		body.Total = &p.Total
	}
	return table{body, func(w sheet.Writer) (err error) {
		w.Row("run", "suite", "case", "model", "policy", "repeat", "outcome", "grade", "flags", "retries", "tokens", "latency_ms", "issue", "reason", "prompt")
		for page, written := p.TrialPage, 0; ; {
			if written += len(page.Trials); max(written, page.Total) > maxDownload {
				return echo.NewHTTPError(http.StatusUnprocessableEntity, "over "+view.Count(maxDownload)+" trials match: narrow the filter, or use eval report --format csv")
			}
			for _, t := range page.Trials {
				w.Row(t.RunID, t.Suite, t.Case, t.Model, t.Policy, t.Repeat, t.Transcript.Outcome, t.Grade, joined(t.Transcript.Flags, " "),
					retriesOf(t.Trial), t.Tally.Cost.Tokens(), t.Tally.Cost.LatencyMS, t.Issue, t.Reason, t.Prompt)
			}
			if page.Next == 0 {
				return nil
			}
			if p.figure != nil && p.figure.narrows {
				err = s.count(ctx, &p, page.Next, maxDownload)
				page = p.TrialPage
			} else {
				page, err = s.Store.ListTrials(ctx, p.filter, page.Next, store.MaxPageSize)
			}
			if err != nil {
				return err
			}
		}
	}}, err
}
