package generate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/text/textfile"
)

// ErrNoAnswer marks a job that stopped because the model's server failed.
var ErrNoAnswer = errors.New("the model did not answer")

// Job drafts cases for a suite's tools, and adds those that it keeps to a file.
type Job struct {
	// Out is the file of cases.
	Out   string
	suite *dataset.Suite
	tools []string
	// outsideSuite means that Out lies outside the suite, so each case must stand alone.
	outsideSuite bool
}

// NewJob checks all that can be checked before a model is called. Ref is a
// suite or a file of tools. Out and tools may be empty.
func NewJob(ref, out string, tools []string) (*Job, error) {
	suite, err := dataset.OpenNamed(ref)
	if err != nil {
		return nil, err
	}
	if suite.Tools == nil {
		if suite.Tools, err = dataset.LoadTools(ref); err != nil {
			return nil, fmt.Errorf("%s is neither a suite with tools in its suite.yaml nor a file of tools: %w", ref, err)
		}
	}
	for _, name := range tools {
		if suite.Tools.Lookup(name) == nil {
			return nil, fmt.Errorf("there is no tool %q%s", name, textfile.Suggest(name, suite.Tools.Names()))
		}
	}
	if len(tools) == 0 {
		tools = suite.Tools.Names()
	}
	if out == "" && suite.Folder == "" {
		return nil, fmt.Errorf("%s has no folder to add cases to: name a file with --out", ref)
	} else if out == "" {
		out = filepath.Join(suite.Folder, "generated.jsonl")
	}
	if err := dataset.CheckAppend(out); err != nil {
		return nil, err
	}
	return &Job{Out: out, suite: suite, tools: tools, outsideSuite: !suite.IsAt(filepath.Dir(out))}, nil
}

// Run makes drafts and reports each. A draft is saved as soon as it is kept,
// so an interruption loses none.
func (j *Job) Run(ctx context.Context, writer chat.ConfiguredModel, drafts int, seed uint64, report func(Draft)) error {
	drafter := newDrafter(writer, j.suite, seed)
	// With more tools than drafts, each seed reaches other tools.
	tools := slices.Clone(j.tools)
	drafter.sampler.random.Shuffle(len(tools), func(a, b int) { tools[a], tools[b] = tools[b], tools[a] })
	for i := range drafts {
		draft, err := drafter.draft(ctx, j.suite.Tools.Lookup(tools[i%len(tools)]))
		if err != nil {
			return fmt.Errorf("%w: %w", ErrNoAnswer, err)
		}
		if draft.Case != nil {
			added, err := j.save(draft.Case)
			if err != nil {
				return err
			}
			if added == 0 {
				draft.Case, draft.Reason = nil, "it is already there"
			}
		}
		report(draft)
	}
	return nil
}

func (j *Job) save(c *dataset.Case) (added int, err error) {
	if j.outsideSuite {
		if err := j.suite.Complete(c); err != nil {
			return 0, err
		}
	}
	return dataset.Append(j.Out, c)
}
