package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract/lint"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/program"
	"toolmend/internal/record"
	"toolmend/internal/runner/agent"
	"toolmend/internal/runner/execute"
	"toolmend/internal/store"
)

// extraTries is how often a must_pass case that failed every repeat is tried again.
const extraTries = 3

// ErrNoModelNamed means that neither the request nor the configuration names a model.
var ErrNoModelNamed = errors.New("name a model with --model; `ollama list` shows yours")

// Request says what to run. What it leaves empty comes from the stored run that
// it builds on, if any, and otherwise from the configuration's defaults.
type Request struct {
	Config     config.File
	Connection backend.Connection

	ID, Label        string
	Models, Policies []string
	// Agent is the command of the user's own agent, or its name in the configuration.
	Agent     string
	Selection record.Selection
	// Repeat and Seed are 1 by default.
	Repeat int
	Seed   *int
	// Shard counts from 1. A ShardCount of 0 runs every case.
	Shard, ShardCount int
	ToolEndpoint      string

	// Note and Warn, if set, are given what the user should know about the plan.
	Note, Warn func(text string)
}

// planner turns a request into a job, before any trial.
type planner struct {
	Request
	job *Job
	run *record.Run
}

func newPlanner(request Request) *planner {
	job := &Job{Models: map[string]chat.Model{}, Concurrency: request.Connection.Concurrency, toolEndpoint: request.ToolEndpoint}
	job.agents, job.endpoints = map[string]agent.Command{}, map[string]backend.Endpoint{}
	job.Run = record.Run{
		ID: cmp.Or(request.ID, newRunID()), Label: request.Label, StartedAt: time.Now().UTC(),
		Version: program.Version(), Wording: loop.WordingHash(), GradingRule: grade.Rule,
		Repeat: cmp.Or(request.Repeat, 1), Seed: *cmp.Or(request.Seed, new(1)), ExtraTries: extraTries,
		Selection: request.Selection, ToolEndpoint: execute.WithoutSecrets(request.ToolEndpoint),
	}
	if request.ShardCount > 0 {
		job.Run.ShardCount, job.Run.Shards = request.ShardCount, []int{request.Shard}
	}
	return &planner{Request: request, job: job, run: &job.Run}
}

// newRunID is ordered by time.
func newRunID() string { return uuid.Must(uuid.NewV7()).String() }

func (r Request) notef(format string, args ...any) {
	if r.Note != nil {
		r.Note(fmt.Sprintf(format, args...))
	}
}

func (r Request) warnf(format string, args ...any) {
	if r.Warn != nil {
		r.Warn(fmt.Sprintf(format, args...))
	}
}

// Plan reads every case and checks every model of a new run. Create stores it.
func Plan(ctx context.Context, request Request) (*Job, error) {
	p := newPlanner(request)
	defaults := p.Config.Defaults
	models := firstGiven(p.Models, defaults.Models)
	if models == nil || slices.Contains(models, "") {
		return nil, ErrNoModelNamed
	}
	if err := p.addPolicies(p.withAgent(firstGiven(p.Policies, defaults.Policies, []string{config.DefaultPolicy})), nil); err != nil {
		return nil, err
	}
	suites, err := p.openSuites(firstGiven(p.Selection.Suites, defaults.Suites))
	if err != nil {
		return nil, err
	}
	if err := p.selectCases(casesOf(suites)); err != nil {
		return nil, err
	}
	return p.job, p.connectAll(ctx, models, nil)
}

// With plans a new run of other cases on the job's models, under the given policies
// or else the job's. It makes no extra tries.
func (j *Job) With(cases []*dataset.Case, policies ...config.Policy) (*Job, error) {
	variant := &Job{
		Run: j.Run, Models: j.Models, Concurrency: j.Concurrency,
		agents: j.agents, endpoints: j.endpoints, servers: j.servers, toolEndpoint: j.toolEndpoint,
	}
	p := planner{job: variant, run: &variant.Run}
	p.run.ID, p.run.StartedAt = newRunID(), time.Now().UTC()
	p.run.Selection, p.run.Clocks, p.run.ExtraTries = record.Selection{Suites: j.Run.Selection.Suites}, nil, 0
	if len(policies) > 0 {
		p.run.Policies = policies
	}
	return variant, p.selectCases(dataset.Seq(cases))
}

// Create stores a planned run with its cases, and claims it for this process.
func (j *Job) Create(ctx context.Context, st *store.Store) error {
	j.Store = st
	return st.CreateRun(ctx, j.Run, j.selected)
}

// addPolicies takes each name from preferred if it is there, and otherwise from the configuration.
func (p *planner) addPolicies(names []string, preferred []config.Policy) error {
	for _, name := range names {
		policy, err := p.Config.Policy(name)
		if i := slices.IndexFunc(preferred, func(p config.Policy) bool { return p.Name == name }); i >= 0 {
			policy, err = preferred[i], nil
		}
		if own, found := p.agentPolicy(name); found {
			policy, err = own, nil
		} else if policy.Agent != "" || err != nil && name == config.DefaultAgent {
			err = errNoCommand(name)
		}
		if err != nil {
			return err
		}
		p.run.Policies = append(p.run.Policies, policy)
	}
	return nil
}

// openSuites opens the suites that the user named, and records them with absolute
// paths, so that the run can be resumed from another folder.
func (p *planner) openSuites(refs []string) ([]*dataset.Suite, error) {
	suites, err := OpenSuites(refs)
	p.run.Selection.Suites = slices.Clone(refs)
	for i, ref := range refs {
		if _, err := os.Stat(ref); err == nil {
			path, _ := filepath.Abs(ref)
			p.run.Selection.Suites[i] = cmp.Or(path, ref)
		}
	}
	p.job.addFiles(suites)
	if err != nil {
		return nil, err
	}
	return suites, p.useServers(suites)
}

func (j *Job) addFiles(suites []*dataset.Suite) {
	for _, suite := range suites {
		j.Files = append(j.Files, suite.Files()...)
	}
}

// selectCases applies the run's selection and shard.
func (p *planner) selectCases(source Cases) error {
	sample, err := selectSample(source, p.run.Selection, p.run.Seed)
	if err != nil {
		return err
	}
	p.run.Cases, p.run.CasesHash, p.run.ToolsHash = sample.Count, sample.CasesHash, sample.ToolsHash
	if p.run.Clocks == nil {
		p.run.Clocks = sample.Clocks
	}
	if p.job.selected = sample.Shard(p.Shard, p.ShardCount); p.Warn != nil {
		p.job.selected = p.warnOfUnreachable(p.job.selected)
	}
	return nil
}

// warnOfUnreachable warns of the first case whose expectation no valid call can
// meet, since it would grade every model wrong. It checks only the first thousand
// cases: `eval lint` checks them all.
func (p *planner) warnOfUnreachable(cases Cases) Cases {
	unchecked := 1000
	return func(yield func(*dataset.Case, error) bool) {
		for c, err := range cases {
			if err == nil && unchecked > 0 && c.Expectation() != nil {
				unchecked--
				if findings := lint.OpenAI.Expectation(c); len(findings) > 0 {
					p.warnf("%s/%s can never be right: %s; `eval lint` lists every such case", c.Suite, c.ID, findings[0].Message)
					unchecked = 0
				}
			}
			if !yield(c, err) {
				return
			}
		}
	}
}

// helperNames lists the stronger models and stand-ins that policies name.
func helperNames(policies []config.Policy) []string {
	var names []string
	for _, policy := range policies {
		names = append(names, policy.EscalateTo, policy.StandIn)
	}
	return distinct(slices.DeleteFunc(names, func(name string) bool { return name == "" }))
}

// connectAll connects to the models and their helpers. A model that is in earlier
// keeps the options that it had there.
func (p *planner) connectAll(ctx context.Context, models []string, earlier []chat.ModelConfig) (err error) {
	if p.run.Models, err = p.connect(ctx, models, earlier); err == nil {
		p.run.Helpers, err = p.connect(ctx, helperNames(p.run.Policies), earlier)
	}
	return err
}

func (p *planner) connect(ctx context.Context, names []string, earlier []chat.ModelConfig) (models []chat.ModelConfig, _ error) {
	for _, name := range names {
		model, err := backend.Connect(ctx, p.Config, name, p.Connection)
		if err != nil {
			return nil, err
		}
		if then, found := record.ModelNamed(earlier, name); found {
			model.Options, model.Retries = then.Options, then.Retries
			p.Connection.Override.Apply(&model.ModelConfig)
		}
		if server, ok := model.Model.(backend.Backend); ok {
			p.job.endpoints[name] = server.Endpoint()
		}
		p.job.Models[name], models = model.Model, append(models, model.ModelConfig)
	}
	return models, nil
}

// firstGiven is the first list that is not empty, without repeats.
func firstGiven(lists ...[]string) []string {
	for _, list := range lists {
		if len(list) > 0 {
			return distinct(list)
		}
	}
	return nil
}

// distinct drops repeats, and keeps the order.
func distinct(list []string) (items []string) {
	for _, item := range list {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}
