package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/loop"
	"toolmend/internal/record"
	"toolmend/internal/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// suites has one tool for each suite, named after it, with a constraint to reveal.
func suites(t *testing.T, sizes map[string]int) Cases {
	var cases []*dataset.Case
	for suite, size := range sizes {
		var tools contract.Set
		check(t, json.Unmarshal([]byte(`[{"name":"`+suite+`","parameters":{"type":"object","properties":{"n":{"type":"integer","minimum":1}}}}]`), &tools))
		for i := range size {
			id := fmt.Sprint(suite, i)
			cases = append(cases, &dataset.Case{
				Suite: suite, ID: id, Tools: &tools, Messages: []chat.Message{{Role: chat.User, Content: id}},
				Expect: &dataset.Expect{NoCall: true},
			})
		}
	}
	return func(yield func(*dataset.Case, error) bool) {
		for _, c := range cases {
			if !yield(c, nil) {
				return
			}
		}
	}
}

// spy answers in text, after asking before whether to fail.
type spy struct {
	sync.Mutex
	requests []chat.Request
	before   func(count int) error
}

func (s *spy) Chat(_ context.Context, request chat.Request) (chat.Reply, error) {
	s.Lock()
	defer s.Unlock()
	s.requests = append(s.requests, request)
	if s.before != nil {
		if err := s.before(len(s.requests)); err != nil {
			return chat.Reply{}, err
		}
	}
	return chat.Reply{Content: "Hello."}, nil
}

func newJob(t *testing.T, cases Cases, model chat.Model, policies ...config.Policy) *Job {
	st, err := store.Open(filepath.Join(t.TempDir(), "test.db"))
	check(t, err)
	t.Cleanup(func() { st.Close() })
	sample, err := selectSample(cases, record.Selection{}, 1)
	check(t, err)
	run := record.Run{
		ID: "run", StartedAt: time.Now(), Repeat: 1, Seed: 1, Policies: policies,
		Models: []chat.ModelConfig{{ModelInfo: chat.ModelInfo{Name: "m"}}},
		Cases:  sample.Count, CasesHash: sample.CasesHash, ToolsHash: sample.ToolsHash, Clocks: sample.Clocks,
	}
	check(t, st.CreateRun(t.Context(), run, sample.Shard(0, 0)))
	return &Job{Store: st, Run: run, Models: map[string]chat.Model{"m": model}}
}

func preset(name string) config.Policy {
	policy, _ := config.Preset(name)
	return policy
}

func stored(t *testing.T, job *Job) record.StoredRun {
	run, err := job.Store.FindRun(t.Context(), job.Run.ID)
	check(t, err)
	return run
}

func TestEachPromptPrefixIsLoadedOnce(t *testing.T) {
	reveal := preset("feedback")
	reveal.Name, reveal.Reveal = "reveal", true
	model := &spy{}
	check(t, newJob(t, suites(t, map[string]int{"a": 9, "b": 9}), model, reveal, preset("none"), preset("feedback")).Do(t.Context()))
	var prefixes []string
	for _, request := range model.requests {
		prefixes = append(prefixes, loop.FingerprintOf(request).Tools)
	}
	if len(prefixes) != 36 || len(slices.Compact(prefixes)) != 4 {
		t.Errorf("%d requests under the prefixes %v", len(model.requests), prefixes)
	}
}

func TestABudgetedRunTakesTheSuitesInProportion(t *testing.T) {
	model := &spy{}
	job := newJob(t, suites(t, map[string]int{"a": 80, "b": 40, "c": 2}), model, preset("none"))
	job.Budget = time.Hour
	check(t, job.Do(t.Context()))
	firstHalf := map[string]int{}
	for _, request := range model.requests[:61] {
		firstHalf[request.Tools[0].Name]++
	}
	if a, b := firstHalf["a"], firstHalf["b"]; a < 40-turnSize || a > 40+turnSize || b < 20-turnSize || b > 20+turnSize || firstHalf["c"] == 0 {
		t.Errorf("the first half covers %v", firstHalf)
	}

	spent := newJob(t, suites(t, map[string]int{"a": 3}), &spy{}, preset("none"))
	spent.Budget = time.Nanosecond
	check(t, spent.Do(t.Context()))
	if done := stored(t, spent).Done; done != 0 {
		t.Errorf("%d trials began after the budget", done)
	}
}

func TestABudgetLeavesEveryPolicyWithTheSameCases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reveal := preset("feedback")
		reveal.Name, reveal.Reveal = "reveal", true
		model := &spy{before: func(int) error { time.Sleep(time.Minute); return nil }}
		job := newJob(t, suites(t, map[string]int{"a": 20}), model, preset("none"), reveal)
		// The first case takes two minutes, and two more begin in the rest.
		job.Budget = 210 * time.Second
		check(t, job.Do(t.Context()))
		tried := map[string]int{}
		for _, request := range model.requests {
			tried[request.Messages[0].Content]++
		}
		if counts := slices.Collect(maps.Values(tried)); !slices.Equal(counts, []int{2, 2, 2}) {
			t.Errorf("requests by case: %v", tried)
		}
	})
}

func TestAnInterruptedRunKeepsItsTrialsAndResumes(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	model := &spy{before: func(count int) error {
		if count == 8 {
			interrupt()
			return context.Canceled
		}
		return nil
	}}
	job := newJob(t, suites(t, map[string]int{"a": 20}), model, preset("none"), preset("feedback"))
	if err := job.Do(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if run := stored(t, job); run.Done != 14 || run.Errors != 0 {
		t.Fatalf("%d trials and %d errors are stored", run.Done, run.Errors)
	}
	job.Resume, job.Concurrency = true, 4
	check(t, job.Do(t.Context()))
	if done := stored(t, job).Done; done != 40 || len(model.requests) != 21 {
		t.Errorf("%d trials took %d requests", done, len(model.requests))
	}
}

func TestADeadServerEndsTheRunEarly(t *testing.T) {
	job := newJob(t, suites(t, map[string]int{"a": 50}), &spy{before: func(int) error { return backend.ErrNoServer }}, preset("none"))
	if err := job.Do(t.Context()); !errors.Is(err, backend.ErrNoServer) || stored(t, job).Errors != outageLimit {
		t.Errorf("got %v with %d errors", err, stored(t, job).Errors)
	}
}

func TestAFailingStoreStopsInference(t *testing.T) {
	model := &spy{}
	job := newJob(t, suites(t, map[string]int{"a": 1}), model, preset("none"))
	job.Run.Repeat = 100_000
	model.before = func(int) error { job.Store.Close(); return nil }
	if err := job.Do(t.Context()); err == nil || !strings.Contains(err.Error(), "storing trials") || len(model.requests) > 10*maxCommit {
		t.Errorf("got %v after %d requests", err, len(model.requests))
	}
}

func ids(t *testing.T, cases Cases) []string {
	var list []string
	for c, err := range cases {
		check(t, err)
		list = append(list, c.ID)
	}
	slices.Sort(list)
	return list
}

func TestSamplesNestAndShardsPartition(t *testing.T) {
	source := suites(t, map[string]int{"a": 40, "b": 25})
	sample := func(limit, seed int) *caseSample {
		s, err := selectSample(source, record.Selection{Limit: limit}, seed)
		check(t, err)
		return s
	}
	small, large := ids(t, sample(10, 1).Shard(0, 0)), ids(t, sample(30, 1).Shard(0, 0))
	if len(small) != 10 || len(large) != 30 || slices.ContainsFunc(small, func(id string) bool { return !slices.Contains(large, id) }) {
		t.Errorf("%v is not inside %v", small, large)
	}
	if sample(10, 1).CasesHash == sample(10, 2).CasesHash {
		t.Error("the seed does not move the sample")
	}
	for count := 1; count <= 7; count++ {
		var all []string
		for index := 1; index <= count; index++ {
			all = append(all, ids(t, sample(30, 1).Shard(index, count))...)
		}
		if slices.Sort(all); !slices.Equal(all, large) {
			t.Errorf("%d shards hold %v", count, all)
		}
	}
}

func TestShardsOnOneDatabaseTryOnlyTheirOwnCases(t *testing.T) {
	for _, budget := range []time.Duration{0, time.Hour} {
		source, model := suites(t, map[string]int{"a": 20}), &spy{}
		job := newJob(t, source, model, preset("none"))
		job.Run.ID, job.Run.ShardCount, job.Budget = "split", 2, budget
		sample, err := selectSample(source, record.Selection{}, 1)
		check(t, err)
		for shard := 1; shard <= 2; shard++ {
			job.Run.Shards = []int{shard}
			check(t, job.Store.CreateRun(t.Context(), job.Run, sample.Shard(shard, 2)))
		}
		remaining, err := job.Remaining(t.Context())
		check(t, err)
		check(t, job.Do(t.Context()))
		if own := len(ids(t, sample.Shard(2, 2))); remaining != own || len(model.requests) != own {
			t.Errorf("a shard of %d cases planned %d trials and sent %d requests", own, remaining, len(model.requests))
		}
	}
}

// parrot calls the first tool, and then answers with its result.
type parrot struct{}

func (parrot) Chat(_ context.Context, request chat.Request) (chat.Reply, error) {
	if last := request.Messages[len(request.Messages)-1]; last.Role == chat.ToolRole {
		return chat.Reply{Content: last.Content}, nil
	}
	return chat.Reply{Calls: []chat.Call{{Name: request.Tools[0].Name, Arguments: "{}"}}}, nil
}

func TestAReplayGivesEachPolicyItsOwnToolResults(t *testing.T) {
	var serial atomic.Int32
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "Booking ", serial.Add(1))
	}))
	defer endpoint.Close()
	source := suites(t, map[string]int{"a": 1})
	for c := range source {
		c.RunThrough = true
	}
	job := newJob(t, source, parrot{}, preset("none"), preset("feedback"))
	job.Run.ToolEndpoint, job.toolEndpoint = endpoint.URL, endpoint.URL
	check(t, job.Do(t.Context()))

	replay := newJob(t, source, nil, job.Run.Policies...)
	replay.Models, replay.Recording, replay.Run.ToolEndpoint = nil, &Stored{job.Store, stored(t, job)}, endpoint.URL
	var answers []string
	replay.OnStored = func(trial record.Trial) { answers = append(answers, trial.Transcript.Answer) }
	check(t, replay.Do(t.Context()))
	if !slices.Equal(answers, []string{"Booking 1", "Booking 2"}) {
		t.Errorf("the replay answered %q", answers)
	}
}

func TestEachLoopGetsItsSuitesClock(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("suite.yaml", []byte("now: 2026-03-02 09:00\ntime_zone: Europe/Berlin\ntools: [{name: f}]"), 0o644))
	check(t, os.WriteFile("cases.jsonl", []byte(`{"id": "plain", "messages": [{"role": "user", "content": "x"}]}
{"id": "abroad", "time_zone": "Asia/Tokyo", "messages": [{"role": "user", "content": "x"}]}
{"id": "logged", "origin": {"kind": "proxy", "at": "2026-07-01T10:00:00Z"}, "messages": [{"role": "user", "content": "x"}]}`), 0o644))
	source, err := OpenSuites([]string{"."})
	check(t, err)
	job := newJob(t, casesOf(source), &spy{}, preset("none"))
	job.Run = stored(t, job).Run
	got := map[string]string{}
	for c, err := range job.cases(t.Context()) {
		check(t, err)
		got[c.ID] = trialGroup{job: job, c: c}.loop(preset("none"), nil).Clock.Now.Format(time.RFC3339)
	}
	want := map[string]string{"plain": "2026-03-02T09:00:00+01:00", "abroad": "2026-03-02T17:00:00+09:00", "logged": "2026-07-01T12:00:00+02:00"}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestCasesInMemoryRunStoredOrNot(t *testing.T) {
	source, model := suites(t, map[string]int{"a": 5}), &spy{}
	job := newJob(t, source, model, preset("none"))
	var cases []*dataset.Case
	for c := range source {
		cases = append(cases, c)
	}
	variant, err := job.With(cases[:3], preset("none"), preset("feedback"))
	check(t, err)
	trials, err := variant.Try(t.Context())
	check(t, err)
	if len(trials) != 6 || len(model.requests) != 3 || trials[5].Tally.Cost.Replies != 1 {
		t.Errorf("%d trials took %d requests", len(trials), len(model.requests))
	}
	check(t, variant.Create(t.Context(), job.Store))
	check(t, variant.Do(t.Context()))
	if run := stored(t, variant); run.ID == job.Run.ID || run.Status != record.Complete || run.Done != 6 {
		t.Errorf("stored as %+v", run)
	}
}

func TestARetryThatIsNotRecordedNamesTheWording(t *testing.T) {
	turns := []chat.Message{{Role: chat.User, Content: "Book it"}, {Role: chat.User, Content: "Old words"}}
	pool := &replyPool{turns: 1, reworded: true, exchanges: []exchange{{model: "m", request: loop.FingerprintOf(chat.Request{Messages: turns})}}}
	for prompt, blamed := range map[string]bool{"Book it": true, "Another prompt": false} {
		_, err := (&pooledModel{pool: pool, name: "m"}).Chat(t.Context(), chat.Request{
			Messages: []chat.Message{{Role: chat.User, Content: prompt}, {Role: chat.User, Content: "New words"}},
		})
		if err == nil || strings.Contains(err.Error(), "wording has changed") != blamed {
			t.Errorf("%s: %v", prompt, err)
		}
	}
}

func TestAFolderDoesNotStandInForADefaultSuite(t *testing.T) {
	bundled, err := OpenSuites(nil)
	check(t, err)
	want := ids(t, casesOf(bundled))
	t.Chdir(t.TempDir())
	check(t, os.Mkdir(dataset.Bundled()[0], 0o755))
	beside, err := OpenSuites(nil)
	check(t, err)
	if got := ids(t, casesOf(beside)); !slices.Equal(got, want) {
		t.Errorf("got %d cases, want %d", len(got), len(want))
	}
}
