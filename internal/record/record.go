// Package record defines runs and trials as they are kept: the runner makes
// them, and the store and bundles hold them.
package record

import (
	"slices"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
)

// Run is one `eval run`, with every setting that can affect its figures.
type Run struct {
	ID        string    `json:"id"`
	Label     string    `json:"label,omitempty"`
	StartedAt time.Time `json:"started_at"`
	// Version is that of toolmend.
	Version string `json:"version"`
	// Wording is the hash of all that the loop says to a model, and GradingRule
	// the grade.Rule of the stored grades. Both are zero in format 1.
	Wording     string `json:"wording,omitempty"`
	GradingRule int    `json:"grading_rule,omitempty"`
	// PlaybackOf is the run whose recorded replies this one took, under --replay. In
	// the code that is a playback, and a replay is a kind of case.
	PlaybackOf string `json:"replay_of,omitempty"`
	// RegradeOf is the run whose transcripts this one graded again.
	RegradeOf string `json:"regrade_of,omitempty"`
	// RecordedAt is when the replies of a playback or a regrade were first made.
	RecordedAt time.Time `json:"recorded_at,omitzero"`

	Models []chat.ModelConfig `json:"models"`
	// Helpers are the stronger models and stand-ins that policies name.
	Helpers  []chat.ModelConfig `json:"helpers,omitempty"`
	Policies []config.Policy    `json:"policies"`
	Repeat   int                `json:"repeat"`
	// ExtraTries is how often a must_pass case that failed every repeat is tried again.
	ExtraTries int `json:"extra_tries,omitempty"`
	// Seed decides the sample of cases and the seed of each trial.
	Seed      int       `json:"seed"`
	Selection Selection `json:"selection"`
	// Clocks has the fixed time of each suite that sets one.
	Clocks map[string]time.Time `json:"clocks,omitempty"`
	// ToolEndpoint, if set, answered tool calls in place of the fixtures: a URL, or LiveTools.
	ToolEndpoint string `json:"tool_endpoint,omitempty"`

	// Edits are set on the run that `eval tune` made with them. Proved says that
	// they beat the run without them, on cases that tuning never saw.
	Edits  []Edit `json:"edits,omitempty"`
	Proved bool   `json:"proved,omitempty"`

	// Cases counts the selected cases, over all shards. CasesHash covers their
	// content apart from the tools, and ToolsHash their tools.
	Cases     int    `json:"cases"`
	CasesHash string `json:"cases_hash"`
	ToolsHash string `json:"tools_hash"`
	// ShardCount is 0 for a run that was not split. Shards lists those present, from 1.
	ShardCount int   `json:"shard_count,omitempty"`
	Shards     []int `json:"shards,omitempty"`
}

// Planned is the number of trials of the whole run, over all shards.
func (r Run) Planned() int { return r.Cases * len(r.Models) * len(r.Policies) * r.Repeat }

// ModelNamed finds a model among a run's models or helpers.
func ModelNamed(models []chat.ModelConfig, name string) (chat.ModelConfig, bool) {
	if i := slices.IndexFunc(models, func(m chat.ModelConfig) bool { return m.Name == name }); i >= 0 {
		return models[i], true
	}
	return chat.ModelConfig{}, false
}

// Arms lists each model under each policy.
func (r Run) Arms() (arms []Arm) {
	for _, model := range r.Models {
		for _, policy := range r.Policies {
			arms = append(arms, Arm{model.Name, policy.Name})
		}
	}
	return arms
}

// Selection says which cases a run took.
type Selection struct {
	// Suites are paths or the names of bundled suites. Empty means all bundled ones.
	Suites []string `json:"suites,omitempty"`
	Tags   []string `json:"tags,omitempty"`
	IDs    []string `json:"ids,omitempty"`
	Limit  int      `json:"limit,omitempty"`
}

// Narrows reports whether only some cases of the suites were asked for.
func (s Selection) Narrows() bool { return len(s.Tags)+len(s.IDs)+s.Limit > 0 }

// TrialKey identifies a trial within its run.
type TrialKey struct {
	Suite  string `json:"suite"`
	Case   string `json:"case"`
	Model  string `json:"model"`
	Policy string `json:"policy"`
	// Repeat counts from 1.
	Repeat int `json:"repeat"`
}

// Trial is one case × model × policy × repeat.
type Trial struct {
	TrialKey
	// Extra marks a further try of a failing must_pass case. It is numbered
	// after the repeats, and stays out of every count.
	Extra      bool        `json:"extra,omitempty"`
	FinishedAt time.Time   `json:"finished_at"`
	Grade      grade.Grade `json:"grade,omitempty"`
	// Reason says why the grade is not right.
	Reason string `json:"reason,omitempty"`
	// Misses lists each difference from the expectation. Pruning keeps them.
	Misses []grade.Miss `json:"misses,omitempty"`
	// Transcript keeps only its outcome, flags and detail once it is pruned.
	Transcript loop.Transcript `json:"transcript"`
	Tally      metrics.Tally   `json:"tally"`
}

// GradeBy sets everything in the trial that follows from its transcript and its case.
func (t *Trial) GradeBy(c *dataset.Case) {
	result := grade.Explain(c, t.Transcript)
	t.Grade, t.Reason, t.Misses = result.Grade, result.Reason, result.Misses
	t.Tally = grade.Tally(c, t.Transcript, result)
}

// LiveTools is the ToolEndpoint of a run whose calls went to its suites' MCP servers.
const LiveTools = "mcp"
