package store_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"toolmend/internal/record"
	"toolmend/internal/store"
)

const writerVariable = "TOOLMEND_TEST_WRITER"

// TestMain doubles as a process that writes a run and reports each commit.
func TestMain(m *testing.M) {
	path := os.Getenv(writerVariable)
	if path == "" {
		m.Run()
		return
	}
	ctx, st, p := context.Background(), must(store.Open(path)), play(small, 0)
	must(0, st.Claim(ctx, p.ID))
	for done := 0; done < len(p.trials); done += 4 {
		must(0, st.AddTrials(ctx, p.ID, p.trials[done:done+4]))
		fmt.Println(done + 4)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// checkPrefix finds the database sound, with exactly the first trials of p.
func checkPrefix(t *testing.T, st *store.Store, p played, atLeast int) {
	t.Helper()
	same(t, "integrity", must(st.Integrity()), "ok")
	done := must(st.FindRun(t.Context(), p.ID)).Done
	if done < atLeast {
		t.Fatalf("%d trials were committed, and %d are left", atLeast, done)
	}
	p.trials = p.trials[:done]
	p.checkResults(t, st)
	same(t, "trials", len(collect(st.Trials(t.Context(), p.ID))), done)
}

func TestAKilledWriterLosesNothingAndCanBeResumedAtOnce(t *testing.T) {
	ctx, path, p := t.Context(), filepath.Join(t.TempDir(), "killed.db"), play(small, 0)
	st := openAt(t, path)
	p.create(t, st)
	check(t, st.FinishRun(ctx, p.ID))

	for _, killAt := range []int{40, 120, 240} {
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), writerVariable+"="+path)
		child.Stderr = os.Stderr
		must(child.StdinPipe())
		reports := bufio.NewScanner(must(child.StdoutPipe()))
		check(t, child.Start())
		committed := 0
		for reports.Scan() {
			if committed = must(strconv.Atoi(reports.Text())); committed == 4 {
				if err := st.Claim(ctx, p.ID); !errors.Is(err, store.ErrClaimed) {
					t.Errorf("a claim beside a live process: got %v", err)
				}
			} else if committed == killAt {
				check(t, child.Process.Kill())
			}
		}
		if child.Wait() == nil || committed < killAt {
			t.Fatal("the writer ended before it was killed")
		}
		checkPrefix(t, st, p, committed)
	}
	check(t, errors.Join(st.Claim(ctx, p.ID), st.AddTrials(ctx, p.ID, p.trials), st.FinishRun(ctx, p.ID)))
	same(t, "bundle", export(t, st, p.ID), p.bundle(t))
}

func TestAFullDiskLosesNothing(t *testing.T) {
	ctx, st, p := t.Context(), open(t), play(small, 0)
	p.create(t, st)
	committed, failures := 0, 0
	// Each small allowance makes the disk fill up at another statement.
	for some := range slices.Chunk(p.trials, 20) {
		for allowance := 0; ; allowance += 5 {
			check(t, st.LimitGrowth(allowance))
			err := st.AddTrials(ctx, p.ID, some)
			if err == nil {
				break
			}
			if failures++; !strings.Contains(err.Error(), "disk is full, make room") {
				t.Fatal(err)
			}
			same(t, "done", must(st.FindRun(ctx, p.ID)).Done, committed)
		}
		committed += len(some)
	}
	if failures < 20 {
		t.Fatalf("the disk was full only %d times", failures)
	}
	checkPrefix(t, st, p, len(p.trials))
}

func TestTwoRunsAndAReaderShareADatabase(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "shared.db")
	reader, runs := openAt(t, path), []played{play(small, 0), play(small, 1)}
	failures := make(chan error)
	for _, p := range runs {
		st := openAt(t, path)
		p.create(t, st)
		go func() {
			var err error
			for some := range slices.Chunk(p.trials, 8) {
				err = errors.Join(err, st.AddTrials(ctx, p.ID, some))
			}
			failures <- err
		}()
	}
	for finished := 0; finished < len(runs); {
		select {
		case err := <-failures:
			check(t, err)
			finished++
		case <-time.After(5 * time.Millisecond):
			// A reader sees a commit whole or not at all, in the tools as overall.
			for _, result := range must(reader.Results(ctx, runs[0].ID, record.AllCases)) {
				calls := 0
				for _, tool := range result.Tools {
					calls += tool.Fallback.N
				}
				same(t, "calls", calls, result.Fallback.N)
			}
		}
	}
	for _, p := range runs {
		p.checkResults(t, reader)
	}
}

func TestAnOpenReaderSearchesWhatAnotherStoreAdds(t *testing.T) {
	ctx, path, p := t.Context(), filepath.Join(t.TempDir(), "searched.db"), play(small, 0)
	writer, reader := openAt(t, path), openAt(t, path)
	p.create(t, writer)
	filter := store.TrialFilter{Run: p.ID, Text: "book"}
	var found []store.TrialSummary
	// Small commits make the index merge its segments under the reader.
	for some := range slices.Chunk(p.trials[:160], 4) {
		check(t, writer.AddTrials(ctx, p.ID, some))
		fresh := must(store.Open(path))
		found = must(reader.ListTrials(ctx, filter, 0, 0)).Trials
		same(t, "search", found, must(fresh.ListTrials(ctx, filter, 0, 0)).Trials)
		same(t, "integrity", must(reader.Integrity()), "ok")
		check(t, fresh.Close())
	}
	if len(found) == 0 {
		t.Fatal("the search found nothing")
	}
}
