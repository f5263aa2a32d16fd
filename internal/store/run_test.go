package store_test

import (
	"errors"
	"path/filepath"
	"testing"

	"toolmend/internal/record"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

func idsOf(runs []record.StoredRun) (ids []string) {
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return ids
}

func TestNewestMeansByStartTime(t *testing.T) {
	ctx, st := t.Context(), open(t)
	for _, night := range []int{1, 3, 0, 2} {
		p := play(storetest.Size{Cases: 1}, night)
		if night == 3 {
			p.Label = "night-001"
		}
		p.save(t, st)
	}
	for ref, want := range map[string]string{"latest": "night-004", "nightly": "night-003", "night-001": "night-001"} {
		same(t, ref, must(st.FindRun(ctx, ref)).ID, want)
	}
	for _, ref := range []string{"", "night", "%"} {
		if _, err := st.FindRun(ctx, ref); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%q: got %v", ref, err)
		}
	}
	same(t, "page", idsOf(must(st.Runs(ctx, store.RunQuery{Before: "night-004", Limit: 2}))), []string{"night-003", "night-002"})
	same(t, "label", idsOf(must(st.Runs(ctx, store.RunQuery{Label: "night-001", Model: "scripted-a"}))), []string{"night-004"})
	same(t, "model", idsOf(must(st.Runs(ctx, store.RunQuery{Model: "other"}))), nil)
}

func TestStatusFollowsTheHeartbeat(t *testing.T) {
	ctx, st, p := t.Context(), open(t), play(storetest.Size{}, 0)
	expect := func(when string, want record.Status) {
		t.Helper()
		same(t, when, must(st.FindRun(ctx, p.ID)).Status, want)
	}
	p.create(t, st)
	expect("at the start", record.Running)
	st.SetClock(2 * store.StaleAfter)
	expect("after silence", record.Died)
	check(t, st.Heartbeat(ctx, p.ID))
	expect("after a beat", record.Running)
	check(t, errors.Join(st.AddTrials(ctx, p.ID, p.trials[1:]), st.FinishRun(ctx, p.ID)))
	expect("stopped early", record.Incomplete)
	check(t, errors.Join(st.Claim(ctx, p.ID), st.AddTrials(ctx, p.ID, p.trials)))
	expect("resumed", record.Running)
	st.SetClock(4 * store.StaleAfter)
	expect("killed after its last trial", record.Complete)
}

func TestShardsShareADatabase(t *testing.T) {
	ctx, path, p := t.Context(), filepath.Join(t.TempDir(), "shared.db"), play(small, 0)
	first, second := openAt(t, path), openAt(t, path)
	one, two := p.shard(1, 2), p.shard(2, 2)
	two.create(t, second)
	one.save(t, first)
	same(t, "while one works", must(first.FindRun(ctx, p.ID)).Status, record.Running)
	if err := first.Claim(ctx, p.ID); !errors.Is(err, store.ErrClaimed) {
		t.Errorf("a claim beside a live shard: got %v", err)
	}
	if err := first.CreateRun(ctx, one.Run, storetest.Stream(one.cases)); !errors.Is(err, store.ErrRunExists) {
		t.Errorf("the same shard again: got %v", err)
	}
	check(t, errors.Join(second.AddTrials(ctx, p.ID, two.trials), second.FinishRun(ctx, p.ID)))
	same(t, "at the end", must(first.FindRun(ctx, p.ID)).Status, record.Complete)
	p.checkResults(t, first)

	check(t, errors.Join(second.Claim(ctx, p.ID), second.FinishRun(ctx, p.ID), first.Close(), second.Close()))
	same(t, "files left", len(filesIn(filepath.Dir(path))), 1)
}
