// Package report writes a run's rates, and the gate's verdict on it, for people
// and for programs. The formats that people read share one outline of sections,
// and each escapes users' text in its own way as it lays them out.
package report

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/gate"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
)

// Input is what a report is about.
type Input struct {
	Store *store.Store
	Run   record.StoredRun
	Kind  record.CaseKind
	// Verdict is nil where no gate was applied.
	Verdict *gate.Verdict
}

// runResults is an Input with its results.
type runResults struct {
	Input
	// results has the run's own order, which programs can rely on, and ranked is for people.
	results, ranked []metrics.Result
}

// A format may ignore the errors of its writes: the buffer keeps the first.
var formats = map[string]func(context.Context, *bufio.Writer, runResults) error{
	"text":     writeText,
	"json":     writeJSON,
	"markdown": writeMarkdown,
	"junit":    writeJUnit,
	"csv":      writeCSV,
	"html":     writeHTML,
	"pairs":    writePairs,
}

// Formats lists the names that Write takes.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// CheckFormat refuses a name that Write does not take.
func CheckFormat(format string) error {
	if formats[format] == nil {
		return fmt.Errorf("unknown format %q: use one of %s", format, strings.Join(Formats(), ", "))
	}
	return nil
}

// Write renders one format.
func Write(ctx context.Context, w io.Writer, format string, in Input) error {
	if err := CheckFormat(format); err != nil {
		return err
	}
	results, err := in.Store.Results(ctx, in.Run.ID, in.Kind)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if err := formats[format](ctx, out, runResults{in, results, metrics.Rank(slices.Clone(results))}); err != nil {
		return err
	}
	return out.Flush()
}

// Warnings are the caveats of a run that a format of bare data has no place for.
func Warnings(format string, in Input) []string {
	if format != "csv" && format != "pairs" {
		return nil
	}
	var notes footnotes
	notes.markRun(in.Run)
	if in.Run.Errors > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d trials ended in error, and are left out.", in.Run.Errors, in.Run.Done))
	}
	if in.Verdict != nil {
		notes = append(notes, in.Verdict.Warnings...)
	}
	return notes
}

// bestPolicies has each model under its best policy alone, since policies
// mostly share their first attempts.
func (s runResults) bestPolicies() []metrics.Result {
	return view.Board{Results: s.ranked}.BestPolicies().Results
}
