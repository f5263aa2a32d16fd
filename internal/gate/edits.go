package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
)

// Bounds on what a verdict spells out. Edits past them are only counted.
const (
	maxToolSets  = 50
	maxPrompts   = 10
	maxCaseEdits = 50
)

// caseChanges gathers how the cases of two runs differ, over all arms.
type caseChanges struct {
	added, removed, edited map[CaseID]bool
	// toolChanges has one case for each pair of tool sets that differ.
	toolChanges map[[2]string]CaseID
	// prompts has the system prompts that were edited, and texts the first edited cases.
	prompts, texts []Change
}

func newCaseChanges() caseChanges {
	return caseChanges{added: map[CaseID]bool{}, removed: map[CaseID]bool{}, edited: map[CaseID]bool{}, toolChanges: map[[2]string]CaseID{}}
}

func (c *caseChanges) observe(pair casePair, inBase, inNext bool) {
	base, next := pair.rows[baseSide], pair.rows[nextSide]
	switch {
	case !inBase:
		c.added[pair.CaseID] = true
	case !inNext:
		c.removed[pair.CaseID] = true
	default:
		if base.CaseHash != next.CaseHash && !c.edited[pair.CaseID] {
			c.observeEdit(pair.CaseID, *pair.cases[baseSide], *pair.cases[nextSide])
		}
		if base.ToolsHash != next.ToolsHash {
			c.toolChanges[[2]string{base.ToolsHash, next.ToolsHash}] = pair.CaseID
		}
	}
}

// observeEdit tells an edit of the system prompt, which many cases share, from one of the case.
func (c *caseChanges) observeEdit(id CaseID, before, after dataset.Case) {
	prompt := Change{What: "system_prompt", Of: id.Suite, Detail: "edited"}
	prompt.Before, _ = record.SplitSystem(&before)
	prompt.After, _ = record.SplitSystem(&after)
	if prompt.Before != prompt.After && len(c.prompts) < maxPrompts && !slices.Contains(c.prompts, prompt) {
		c.prompts = append(c.prompts, prompt)
	}
	if prompt.Before == prompt.After || slices.Contains(c.prompts, prompt) {
		_, before.Messages = record.SplitSystem(&before)
		_, after.Messages = record.SplitSystem(&after)
	}
	if before.Hash() == after.Hash() {
		return
	}
	c.edited[id] = true
	if len(c.texts) < maxCaseEdits {
		c.texts = append(c.texts, Change{
			What: "case", Of: id.String(), Detail: "edited",
			Before: indented(json.RawMessage(before.Body())), After: indented(json.RawMessage(after.Body())),
		})
	}
}

func sortedCases(set map[CaseID]bool) []CaseID {
	return append([]CaseID{}, slices.SortedFunc(maps.Keys(set), CaseID.compare)...)
}

func (j *judge) listChanges(ctx context.Context) error {
	base, next := j.sides[baseSide].Run, j.sides[nextSide].Run
	schemas, err := j.schemaChanges(ctx)
	if err != nil {
		return err
	}
	j.Changes = append(setupChanges(base.Run, next.Run), slices.Concat(j.edits.prompts, schemas)...)
	j.Edited, j.CaseEdits = sortedCases(j.edits.edited), append(j.CaseEdits, j.edits.texts...)
	// A case that an unfinished run has not reached was neither added nor removed.
	if base.Status == record.Complete {
		j.Added = sortedCases(j.edits.added)
	}
	if next.Status == record.Complete {
		j.Removed = sortedCases(j.edits.removed)
	}
	if len(j.Added)+len(j.Removed)+len(j.Edited) > 0 {
		detail := fmt.Sprintf("%d added, %d removed, %d edited", len(j.Added), len(j.Removed), len(j.Edited))
		j.Changes = append(j.Changes, Change{What: "cases", Detail: detail})
	}
	if len(j.regraded) > 0 {
		by := "the new run's expectations"
		if base.GradingRule != grade.Rule || next.GradingRule != grade.Rule {
			by = "today's rule and " + by
		}
		j.Changes = append(j.Changes, Change{What: "grading", Detail: english.Plural(len(j.regraded), "case", "") + " graded again from the transcripts, by " + by})
	}
	return nil
}

// schemaChanges names the tools that differ in the cases that both runs have.
func (j *judge) schemaChanges(ctx context.Context) ([]Change, error) {
	examples := slices.SortedFunc(maps.Values(j.edits.toolChanges), CaseID.compare)
	tools := map[string]Change{}
	for _, id := range examples[:min(maxToolSets, len(examples))] {
		specs := [2]map[string]string{{}, {}}
		for side, s := range j.sides {
			c, err := s.storedCase(ctx, id)
			if err != nil {
				return nil, err
			}
			for _, spec := range c.Tools.Specs() {
				specs[side][spec.Name] = indented(spec)
			}
		}
		eachKey(specs[baseSide], specs[nextSide], func(tool, before, after string) {
			change := Change{What: "schema", Of: tool, Detail: "edited", Before: before, After: after}
			if before == "" {
				change.Detail = "added"
			} else if after == "" {
				change.Detail = "removed"
			}
			if before != after {
				tools[tool] = change
			}
		})
	}
	var changes []Change
	for _, tool := range slices.Sorted(maps.Keys(tools)) {
		changes = append(changes, tools[tool])
	}
	if len(examples) > maxToolSets || len(examples) > 0 && len(tools) == 0 {
		changes = append(changes, Change{What: "schema", Detail: fmt.Sprintf("tool sets that differ: %d", len(examples))})
	}
	return changes, nil
}

// indented writes JSON with a member on each line, so that a diff of it can be read.
func indented(value any) string {
	text := jsontext.Value(jsonval.Encode(value))
	_ = text.Indent(jsontext.WithIndent("  ")) // Text that cannot be indented stays as it is.
	return string(text)
}
