package record

import (
	"slices"
	"time"

	"toolmend/internal/metrics"
)

// Status says how far a run got.
type Status string

// The statuses of a run.
const (
	// Running means that a process is working on it.
	Running Status = "running"
	// Complete means that every shard and every planned trial is there. Some
	// trials may have ended in error.
	Complete Status = "complete"
	// Incomplete means that it was stopped, or that a shard is missing.
	Incomplete Status = "incomplete"
	// Died means that its process went silent without finishing.
	Died Status = "died"
)

// StoredRun is a run and its progress.
type StoredRun struct {
	Run
	Status Status `json:"status"`
	// Done counts the planned trials that are stored, of which Errors ended in error.
	Done      int       `json:"done"`
	Errors    int       `json:"errors"`
	UpdatedAt time.Time `json:"updated_at"`
	// Pruned means that transcripts were dropped.
	Pruned bool `json:"pruned,omitempty"`
}

// maxErrorPercent of a run's trials may end in error before it is inconclusive.
const maxErrorPercent = 5

// TooManyErrors reports whether so many trials ended in error that the rates say little.
func (r StoredRun) TooManyErrors() bool { return r.Errors*100 > r.Done*maxErrorPercent }

// MissingShards lists the shards that have not arrived.
func (r StoredRun) MissingShards() []int {
	var missing []int
	for shard := 1; shard <= r.ShardCount; shard++ {
		if !slices.Contains(r.Shards, shard) {
			missing = append(missing, shard)
		}
	}
	return missing
}

// RunHeading is what a menu shows of a run.
type RunHeading struct {
	ID, Label string
	StartedAt time.Time
	Cases     int
}

// Heading is the run as a menu shows it.
func (r StoredRun) Heading() RunHeading { return RunHeading{r.ID, r.Label, r.StartedAt, r.Cases} }

// CaseKind selects the cases that a figure covers.
type CaseKind string

// The kinds of case. AllCases is the zero value.
const (
	AllCases    CaseKind = ""
	PromptCases CaseKind = "prompt"
	ReplayCases CaseKind = "replay"
)

// Covers reports whether a replay case, or else a prompt case, is of this kind.
func (k CaseKind) Covers(replay bool) bool { return k == AllCases || replay == (k == ReplayCases) }

// Detail narrows the Tools, Fields and Misses of results, which are most of the work.
type Detail struct {
	// None leaves them all out.
	None bool
	// Tool, if set, keeps only that tool and its fields.
	Tool string
	// Model and Policy, if set, leave out the results of all others.
	Model, Policy string
}

// Arm is one model under one policy.
type Arm struct {
	Model  string `json:"model"`
	Policy string `json:"policy"`
}

func (a Arm) String() string { return a.Model + " / " + a.Policy }

// CaseRow is how several arms of a run did on one case.
type CaseRow struct {
	Suite, Case         string
	CaseHash, ToolsHash string
	MustPass, Replay    bool
	// Arms is indexed like the arms that were asked for, and nil where one has no trial.
	Arms []*metrics.CaseCounts
}
