// Package tune looks for edits that make a model right more often. It splits a
// suite's cases in two. On one part, edits from package propose race against
// the suite as it is. On the other, which nothing has looked at until then, one
// paired test says whether the winners help.
package tune

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/runner"
	"toolmend/internal/store"
)

const (
	// Alpha is the most that the chance of claiming a gain can be, where there is none.
	Alpha = 0.05
	// The most of the time budget that the first pass and the proof may take.
	firstPassShare, proofShare = 0.15, 0.5
)

// Request says what to tune.
type Request struct {
	Config config.File
	// ConfigPath is the file that Config came from, or would come from if it were there.
	ConfigPath string
	Connection backend.Connection

	Suite, Model, Out string
	// Policy, if set, is not edited. Otherwise tuning starts from the first default policy.
	Policy string
	// Proposer, if set, is a model that suggests more edits.
	Proposer string
	Seed     int
	// Budget is the models' time in all, over every start with the same Out.
	Budget time.Duration
	// Database is where the runs before and after are stored.
	Database string
	// Progress is given a line at each step.
	Progress func(text string)
}

// Result is the JSON of `eval tune`.
type Result struct {
	Proved bool `json:"proved"`
	// Before and After are the right rates on the unseen cases, and P the
	// one-sided p-value of a gain.
	Before *metrics.Rate `json:"before"`
	After  *metrics.Rate `json:"after"`
	P      float64       `json:"p"`
	// Fixed and Broken have the ids of the unseen cases that flipped.
	Fixed  []string      `json:"fixed"`
	Broken []string      `json:"broken"`
	Edits  []record.Edit `json:"edits"`
	// Tried counts the edits that were put to the model.
	Tried int `json:"tried"`
	// SearchCases and UnseenCases have the ids of the cases that were run in each part.
	SearchCases []string `json:"search_cases"`
	UnseenCases []string `json:"unseen_cases"`
	// ModelCalls counts distinct requests, the proposer's and those of earlier starts included.
	ModelCalls int    `json:"model_calls"`
	BeforeRun  string `json:"before_run"`
	AfterRun   string `json:"after_run"`
	// Diff is the file of changes. Its paths are relative to the folder DiffRoot.
	Diff     string `json:"diff"`
	DiffRoot string `json:"diff_root"`
}

// tuner is one tuning under way.
type tuner struct {
	Request
	job      *runner.Job
	replies  *replyLog
	proposer *chat.ConfiguredModel
	// original is the suite as the user has it, and tuned the best that the search found.
	original, tuned variant
	// unseen has the ids of the proof's cases.
	unseen []string
	result Result
}

// Run tunes a suite. After an error, the same request goes on from where it stopped.
func Run(ctx context.Context, request Request) (*Result, error) {
	t := &tuner{Request: request}
	search, unseen, err := t.prepare(ctx)
	if err != nil {
		return nil, err
	}
	defer t.replies.close()
	st, err := store.Open(t.Database)
	if err != nil {
		return nil, err
	}
	defer st.Close()

	if err := t.search(ctx, search, unseen); err != nil {
		return nil, err
	}
	if err := t.writeSuite(); err != nil {
		return nil, err
	}
	if err := t.prove(ctx); err != nil {
		return nil, err
	}
	if err := t.storeRuns(ctx, st); err != nil {
		return nil, err
	}
	t.result.ModelCalls = len(t.replies.used)
	return &t.result, t.writeDiff()
}

// search finds the best variant, and leaves time for as much of the proof as fits the budget.
func (t *tuner) search(ctx context.Context, search, unseen []string) error {
	r, err := t.firstPass(ctx, search)
	if err != nil {
		return err
	}
	// The size of the proof is settled before any of its cases is seen.
	// Edits make a prompt longer, so a trial after them is given half as much time again.
	pairTime := max(1, r.trialTime*5/2)
	t.unseen = unseen[:min(len(unseen), max(1, int(share(t.Budget, proofShare)/pairTime)))]
	if len(t.unseen) < len(unseen) {
		t.tell("the time budget allows a proof on %d of the unseen cases", len(t.unseen))
	}
	r.deadline = t.Budget - pairTime*time.Duration(len(t.unseen))
	err = r.run(ctx)
	t.tuned, t.result = r.best, Result{Edits: append([]record.Edit{}, r.best.edits...), Tried: len(r.tried), SearchCases: r.ids, UnseenCases: t.unseen}
	return err
}

func share(budget time.Duration, part float64) time.Duration {
	return time.Duration(float64(budget) * part)
}

func (t *tuner) tell(format string, args ...any) {
	t.Progress(fmt.Sprintf("[%s of %s] ", t.replies.spent.Round(time.Second), t.Budget) + fmt.Sprintf(format, args...))
}

// prepare refuses what it can before any model is asked, and splits the cases.
func (t *tuner) prepare(ctx context.Context) (search, unseen []string, _ error) {
	suites, err := runner.OpenSuites([]string{t.Suite})
	if err != nil {
		return nil, nil, err
	}
	if t.original, err = newVariant(suites[0]); err != nil {
		return nil, nil, err
	}
	if search, unseen, err = split(t.original.cases, t.Seed); err != nil {
		return nil, nil, err
	}
	if err := t.checkOut(); err != nil {
		return nil, nil, err
	}
	policy := cmp.Or(slices.Concat([]string{t.Policy}, t.Config.Defaults.Policies, []string{config.DefaultPolicy})...)
	t.job, err = runner.Plan(ctx, runner.Request{
		Config: t.Config, Connection: t.Connection, Seed: &t.Seed,
		Models: []string{t.Model}, Policies: []string{policy}, Selection: record.Selection{Suites: []string{t.Suite}},
	})
	if err != nil {
		return nil, nil, err
	}
	if t.original.policy = t.job.Run.Policies[0]; t.original.policy.Agent != "" {
		return nil, nil, fmt.Errorf("%s is an agent, whose replies tuning cannot keep: name a policy, such as --policy best", policy)
	}
	if t.Proposer != "" {
		// The flags' settings are for the model under test.
		proposer, err := backend.Connect(ctx, t.Config, t.Proposer, backend.Connection{Options: t.Connection.Options})
		if err != nil {
			return nil, nil, err
		}
		t.proposer = &proposer
	}
	if err := os.MkdirAll(t.Out, 0o777); err != nil {
		return nil, nil, err
	}
	if t.replies, err = openReplyLog(filepath.Join(t.Out, replyLogName)); err != nil {
		return nil, nil, err
	}
	for _, model := range slices.Concat(t.job.Run.Helpers, t.job.Run.Models) {
		t.job.Models[model.Name] = t.replies.wrap(model.ModelInfo, t.job.Models[model.Name])
	}
	if t.proposer != nil {
		t.proposer.Model = t.replies.wrap(t.proposer.ModelInfo, t.proposer.Model)
	}
	t.tell("%d cases to search on, and %d kept unseen", len(search), len(unseen))
	return search, unseen, nil
}

// try puts one case of a variant to the model.
func (t *tuner) try(ctx context.Context, v variant, id string) (record.Trial, error) {
	job, err := t.job.With([]*dataset.Case{v.cases[id]}, v.policy)
	if err != nil {
		return record.Trial{}, err
	}
	trials, err := job.Try(ctx)
	if err = cmp.Or(err, t.replies.failure); err != nil {
		return record.Trial{}, err
	}
	return trials[0], nil
}
