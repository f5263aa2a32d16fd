package store_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/metrics"
	"toolmend/internal/production/capture"
	"toolmend/internal/production/inbox"
	"toolmend/internal/record"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

var newFixture = flag.String("fixture", "", "write the fixtures of the current format to this new `folder`")

// A fixture is a database, the bundle of its latest run, and a description of
// what the version that made them read there. None of the three ever changes.
const (
	fixtureDatabase = "toolmend.db.gz"
	fixtureBundle   = "run.bundle"
	fixtureContents = "contents.txt"
)

func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	if *newFixture != "" {
		makeFixture(t, *newFixture)
	}
	ctx, folders := t.Context(), must(filepath.Glob("testdata/format*"))
	if len(folders) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, folder := range folders {
		read := func(name string) []byte { return must(os.ReadFile(filepath.Join(folder, name))) }
		path := filepath.Join(t.TempDir(), "old.db")
		check(t, os.WriteFile(path, must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(read(fixtureDatabase)))))), 0o600))
		st := openAt(t, path)
		same(t, "contents", describe(t, st), strings.ReplaceAll(string(read(fixtureContents)), "\r\n", "\n"))

		fresh := open(t)
		runID := merge(t, fresh, read(fixtureBundle)).RunID
		same(t, "the bundle's run", describeRun(t, fresh, runID), describeRun(t, st, runID))
		same(t, "the bundle's content", export(t, fresh, runID), export(t, st, runID))
		same(t, "merged into its own database", merge(t, st, read(fixtureBundle)).Added, 0)

		// It still takes new work.
		next := play(storetest.Size{}, 9)
		next.checkResults(t, next.save(t, st))
		same(t, "pruned", must(st.Prune(ctx, store.PruneOptions{Keep: 1})).Runs, []string{runID})
		// FTS5 checks against the index as that connection last saw it, so ask a new one.
		same(t, "integrity", must(openAt(t, path).Integrity()), "ok")
	}
}

// describe reads every table. It prints chosen values rather than whole types,
// so that types can gain fields.
func describe(t *testing.T, st *store.Store) string {
	var out strings.Builder
	ctx := t.Context()
	for _, run := range must(st.Runs(ctx, store.RunQuery{})) {
		out.WriteString(describeRun(t, st, run.ID))
	}
	for _, message := range must(st.Session(ctx, "first")) {
		fmt.Fprintf(&out, "session %s: %s\n", message.Role, message.Content)
	}
	for _, group := range must(st.CaptureGroups(ctx, store.CaptureFilter{})) {
		for _, row := range must(st.GroupCaptures(ctx, group, store.CaptureFilter{}, 10)) {
			captured := must(st.Capture(ctx, group.ID, row.Key))
			fmt.Fprintf(&out, "capture of %s in %s: %s\n", row.Model, group.Name, captured.Step().Attempts[0].Calls[0].Sent.Arguments)
		}
	}
	for _, day := range must(st.ProductionDays(ctx, storetest.Start)) {
		fmt.Fprintf(&out, "production of %s: validity %s\n", day.Model, fraction(day.Totals.Rates().Validity))
	}
	return out.String()
}

func fraction(rate *metrics.Rate) string {
	if rate == nil {
		return "-"
	}
	return fmt.Sprintf("%d/%d [%.4f, %.4f]", rate.K, rate.N, rate.Low, rate.High)
}

func describeRun(t *testing.T, st *store.Store, runID string) string {
	var out strings.Builder
	ctx := t.Context()
	run := must(st.FindRun(ctx, runID))
	fmt.Fprintf(&out, "run %s, %s, %s, %s, shards %v, %d done, %d errors, pruned %t, digest %s\n", run.ID, run.Label,
		run.StartedAt.Format(time.RFC3339), run.Status, run.Shards, run.Done, run.Errors, run.Pruned, run.Models[0].Digest)
	for _, r := range must(st.Results(ctx, runID, record.AllCases)) {
		fmt.Fprintf(&out, "  %s %v: validity %s, correction %s, fallback %s, right %s, %d tokens, %s %s\n", r.Policy, r.Outcomes,
			fraction(r.Validity), fraction(r.Correction), fraction(r.Fallback), fraction(r.Right), r.Cost.Tokens(),
			r.Fields[1].Field, fraction(r.Fields[1].Validity))
	}
	var said []string
	for _, c := range collect(st.RunCases(ctx, runID)) {
		said = append(said, c.ID, c.Messages[1].Content, c.Tools.Names()[0])
	}
	for _, trial := range collect(st.Trials(ctx, runID)) {
		said = append(said, trial.Case, string(trial.Grade), trial.Reason)
		for attempt := range trial.Transcript.Attempts() {
			said = append(said, attempt.Reply.Content, fmt.Sprint(len(attempt.Feedback), len(attempt.Request.Messages)))
			for _, call := range attempt.Calls {
				said = append(said, call.Sent.Arguments, fmt.Sprint(len(call.Issues)))
			}
		}
	}
	fmt.Fprintf(&out, "  cases and transcripts %s, %d tallies\n", jsonval.Hash([]byte(strings.Join(said, "\n"))), len(tallies(t, st, runID)))
	count := func(filter store.TrialFilter) int {
		filter.Run = runID
		return len(listAll(t, st, filter, 0))
	}
	tool := storetest.ToolName(0)
	fmt.Fprintf(&out, "  lists: %d, %d, %d, %d; tags %v\n", count(store.TrialFilter{Tool: tool, Field: "minutes", Kind: chat.KindType}),
		count(store.TrialFilter{Rate: metrics.Right, Part: store.Misses}), count(store.TrialFilter{Tag: "replay"}),
		count(store.TrialFilter{Text: "café"}), must(st.Choices(ctx, runID, "")).Tags)
	for _, kind := range must(st.FieldDetail(ctx, store.FieldQuery{Run: runID, Tool: tool, Field: "minutes"})).Kinds {
		fmt.Fprintf(&out, "  minutes: %s %d, corrected %d\n", kind.Kind, kind.Count, kind.Corrected)
	}
	return out.String()
}

// makeFixture stores a pruned run, a run of two shards in which an error was
// replaced, a session and a failure from production, all of a scripted model.
func makeFixture(t *testing.T, folder string) {
	check(t, os.Mkdir(folder, 0o755))
	ctx, path, size := t.Context(), filepath.Join(t.TempDir(), "new.db"), storetest.Size{Cases: 10, Policies: 2, Repeat: 2}
	st := play(size, 0).save(t, openAt(t, path))
	must(st.Prune(ctx, store.PruneOptions{}))

	p := play(size, 1)
	first := p.shard(1, 2)
	first.trials[0] = outage(first.trials[0], "no server")
	check(t, p.shard(2, 2).save(t, first.save(t, st)).AddTrials(ctx, p.ID, p.trials))

	failure := p.trials[len(p.trials)-1]
	conversation, _ := p.caseOf(failure).Split()
	check(t, st.AppendSession(ctx, "first", conversation))
	check(t, inbox.New(st, inbox.Options{}).Record(ctx, capture.Step{
		Model: failure.Model, Tools: p.caseOf(failure).Tools, Conversation: conversation, Step: failure.Transcript.Steps[0], At: p.StartedAt,
	}))

	write := func(name string, data []byte) { check(t, os.WriteFile(filepath.Join(folder, name), data, 0o644)) }
	write(fixtureBundle, export(t, st, p.ID))
	write(fixtureContents, []byte(describe(t, st)))
	check(t, st.Close())
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err := zip.Write(must(os.ReadFile(path)))
	check(t, errors.Join(err, zip.Close()))
	write(fixtureDatabase, packed.Bytes())
}
