package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
)

const (
	// recentRuns is how many runs the run menu offers. The Runs page reaches the rest.
	recentRuns = 40
	// A page looks for new trials often, and for a new run now and then.
	liveRefresh = 2 * time.Second
	idleRefresh = 10 * time.Second
)

// errNoRuns is the state of a new database: pages show the command to run.
var errNoRuns = fmt.Errorf("the database has no runs: latest %w", store.ErrNotFound)

// scope is the run that a page is about, and the kind of case that it counts.
type scope struct {
	query params
	run   record.StoredRun
	kind  record.CaseKind
	// results are ranked by right rate.
	results []metrics.Result
	recent  []record.RunHeading
	// home is what the run menu calls the run that an address without one shows.
	home     string
	commands commands
}

var caseKinds = []option{{"", "All cases"}, {string(record.PromptCases), "Prompt cases"}, {string(record.ReplayCases), "Replay cases"}}

func queryOf(c echo.Context) params { return params(c.QueryParams()) }

func (p params) caseKind() (record.CaseKind, error) {
	return oneOf(p, "cases", []record.CaseKind{record.PromptCases, record.ReplayCases})
}

// findRun takes an id or a label. Without one it gives the latest run, or the
// demo's largest until the user has a run of their own.
func (s *site) findRun(ctx context.Context, ref string) (record.StoredRun, error) {
	run, err := s.Store.FindRun(ctx, cmp.Or(ref, store.Latest))
	if ref == "" && errors.Is(err, store.ErrNotFound) {
		return run, errNoRuns
	}
	if ref == "" && err == nil && s.Demo && isRecorded(run) {
		runs, err := s.Store.Runs(ctx, store.RunQuery{Limit: recentRuns})
		return slices.MaxFunc(append(runs, run), func(a, b record.StoredRun) int { return a.Done - b.Done }), err
	}
	return run, err
}

// loadScope reads the `run` and `cases` of a request, and that run's results.
func (s *site) loadScope(c echo.Context, detail record.Detail) (sc scope, err error) {
	ctx := c.Request().Context()
	sc = scope{query: queryOf(c), home: "Latest", commands: s.commands()}
	if s.Demo {
		sc.home = "Default"
	}
	if sc.kind, err = sc.query.caseKind(); err != nil {
		return sc, err
	}
	if sc.run, err = s.findRun(ctx, sc.query.get("run")); err != nil {
		return sc, err
	}
	if sc.results, err = s.Store.ResultsFor(ctx, sc.run.ID, sc.kind, detail); err != nil {
		return sc, err
	}
	metrics.Rank(sc.results)
	if !isAPI(c) {
		sc.recent, err = s.Store.RecentRuns(ctx, recentRuns)
	}
	return sc, err
}

// withTools narrows a scope's results to a model and a policy, either of which
// may be empty, and reads their tools and fields.
func (s *site) withTools(ctx context.Context, sc scope, model, policy string) (scope, error) {
	results, err := s.Store.ResultsFor(ctx, sc.run.ID, sc.kind, record.Detail{Model: model, Policy: policy})
	sc.results = metrics.Rank(results)
	return sc, err
}

// scoped makes the handler of a page about one run, which reloads as the run progresses.
// The results have only the tool that the query names, if any; see withTools.
func (s *site) scoped(section string, build func(context.Context, scope) (title string, body templ.Component, err error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		tool := c.QueryParam("tool")
		sc, err := s.loadScope(c, record.Detail{Tool: tool, None: tool == ""})
		if errors.Is(err, errNoRuns) {
			return s.welcome(c, section)
		} else if err != nil {
			return err
		}
		f := frame{Section: section, NavQuery: sc.navQuery()}.reloadOnChange(sc.run)
		var body templ.Component
		if !f.upToDate(c) {
			if f.Title, body, err = build(c.Request().Context(), sc); err != nil {
				return err
			}
		}
		return s.page(c, f, body)
	}
}

func (s *site) welcome(c echo.Context, section string) error {
	return s.page(c, frame{Title: "No runs yet", Section: section, Refresh: liveRefresh}, welcomeView(s.commands()))
}

// reloadOnChange makes a page reload when the progress of any of the runs changes.
func (f frame) reloadOnChange(runs ...record.StoredRun) frame {
	f.Refresh = idleRefresh
	for _, run := range runs {
		f.State += fmt.Sprintln(run.ID, run.Status, run.Done, run.Errors, run.Pruned)
		if run.Status == record.Running {
			f.Refresh = liveRefresh
		}
	}
	return f
}

// runQuery names the run by its id, so that a figure's link still leads to its
// own trials after the next run has started.
func (sc scope) runQuery() params { return params{}.with("run", sc.run.ID, "cases", string(sc.kind)) }

// navQuery is the query of the navigation's links. The label "all"
// becomes its run's id, since Trials would take it for every run.
func (sc scope) navQuery() params {
	if sc.query.get("run") == "all" {
		return sc.runQuery()
	}
	return sc.query.only("run", "cases")
}

// link is the view.Linker of the dashboard.
func (sc scope) link(target view.Target) string {
	pairs := append(make([]string, 0, 20), "run", sc.run.ID, "cases", string(sc.kind),
		"model", target.Model, "policy", target.Policy, "tool", target.Tool, "field", target.Field)
	switch {
	case !target.Page:
		return params(nil).at("/trials", append(pairs, target.Filters...)...)
	case target.Tool == "":
		return params(nil).at("/model", pairs...)
	}
	if rate := sc.query.get("rate"); metrics.Measure(rate).OfCalls() {
		pairs = append(pairs, "rate", rate)
	}
	return params(nil).at(placePath(target.Field), pairs...)
}

func (sc scope) pageOf(target view.Target) string { return view.Linker(sc.link).Page(target) }

// chosen is the best result of the query's model and policy, as far as the run has those. The run must have results.
func (sc scope) chosen() metrics.Result {
	model, policy := sc.query.get("model"), sc.query.get("policy")
	return slices.Concat(sc.board(model, policy).Results, sc.board("", policy).Results, sc.board(model, "").Results, sc.results)[0]
}

// board holds the results of one model or one policy. Empty means any.
func (sc scope) board(model, policy string) view.Board {
	board := view.Board{Link: sc.link}
	for _, result := range sc.results {
		if (model == "" || result.Model == model) && (policy == "" || result.Policy == policy) {
			board.Results = append(board.Results, result)
		}
	}
	return board
}

// policy is the one asked for or, if the run lacks it, the best of a model, or
// of any. Rates are never pooled, so a page by model shows one policy at a time.
func (sc scope) policy(model string) string {
	if asked := sc.board(model, sc.query.get("policy")).Results; len(asked) > 0 {
		return asked[0].Policy
	}
	if all := sc.board(model, "").Results; len(all) > 0 {
		return all[0].Policy
	}
	return sc.run.Policies[0].Name
}

// rateTabs reads the query's `rate`, and lists those to offer at a level. The
// default is the right rate, or validity if no trial was graded.
func (sc scope) rateTabs(level metrics.Level) (metrics.Measure, []option, error) {
	rate, err := oneOf(sc.query, "rate", metrics.MeasuresAt(level))
	if rate == "" {
		rate = metrics.Right
		if len(sc.results) > 0 && sc.results[0].Right == nil {
			rate = metrics.Validity
		}
	}
	var tabs []option
	for _, offered := range sc.board("", "").Rates(level) {
		tabs = append(tabs, option{string(offered), offered.Info().Label})
	}
	return rate, tabs, err
}

func modelNames(run record.StoredRun) []string {
	var names []string
	for _, model := range run.Models {
		names = append(names, model.Name)
	}
	return names
}

func policyNames(run record.StoredRun) []string {
	var names []string
	for _, policy := range run.Policies {
		names = append(names, policy.Name)
	}
	return names
}

func modelNamed(run record.StoredRun, name string) chat.ModelConfig {
	model, _ := record.ModelNamed(run.Models, name)
	return model
}

func policyNamed(run record.StoredRun, name string) config.Policy {
	return run.Policies[max(0, slices.Index(policyNames(run), name))]
}

func isRecorded(run record.StoredRun) bool { return run.PlaybackOf != "" || !run.RecordedAt.IsZero() }

// runName is what a run is called in a sentence.
func runName(run record.StoredRun) string { return headingName(run.Heading()) }

func headingName(run record.RunHeading) string { return view.ClipName(cmp.Or(run.Label, run.ID), 40) }

func runAddress(id string) string { return params{}.with("run", id).at("/run") }

// runOptions lists runs after the given first entries, and current too if it is not among them.
func runOptions(runs []record.RunHeading, current record.StoredRun, first ...option) []option {
	if current.ID != "" && !slices.ContainsFunc(runs, func(run record.RunHeading) bool { return run.ID == current.ID }) {
		runs = append(slices.Clip(runs), current.Heading())
	}
	for _, run := range runs {
		// The size comes before the date, which a narrow menu cuts off.
		first = append(first, option{run.ID, headingName(run) + " · " + view.Plural(run.Cases, "case") + " · " + run.StartedAt.UTC().Format("2 Jan 15:04")})
	}
	return first
}

// constrainedAndNot reports whether the results mix validities that cannot be compared.
func constrainedAndNot(results []metrics.Result) bool {
	constrained := func(r metrics.Result) bool { return r.Constrained }
	return slices.ContainsFunc(results, constrained) && slices.ContainsFunc(results, func(r metrics.Result) bool { return !constrained(r) })
}

// nameList names the first few models or policies, and counts the rest.
func nameList(names []string) string {
	const most = 8
	shown := make([]string, min(most, len(names)))
	for i := range shown {
		shown[i] = view.ClipName(names[i], 60)
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return joined(shown, ", ")
}
