package web

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolmend/internal/program"
	"toolmend/internal/record"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

var (
	benchRuns     = flag.Int("runs", 37, "nights of 2,744 trials in the benchmark's database; 365 make a million")
	benchDatabase = flag.String("db", "", "keep the benchmark's database in this `file`, and generate only the nights that it lacks")
)

// benchCases are the first few, which are all in suite-0.
const benchCases = 5

// benchPages name a run, a model, a tool and a case, which change with each request.
var benchPages = []struct{ name, address string }{
	{"overview", "/?run=RUN"},
	{"overview-year", "/?run=RUN&last=365"},
	{"model", "/model?run=RUN&model=MODEL"},
	{"tools", "/tools?run=RUN"},
	{"tool", "/tool?run=RUN&tool=TOOL"},
	{"field", "/field?run=RUN&tool=TOOL&field=minutes&last=365"},
	{"trials", "/trials?run=RUN&model=MODEL"},
	{"trials-all", "/trials?run=all"},
	{"trials-all-filtered", "/trials?run=all&model=MODEL&tool=TOOL&field=minutes&kind=type&outcome=healed"},
	{"trials-all-no-match", "/trials?run=all&model=MODEL&policy=none&outcome=healed"},
	{"search-common", "/trials?run=all&q=urgent+call&model=MODEL"},
	{"search-no-match", "/trials?run=all&q=urgent+call&tag=chat"},
	{"trial", "/trial?run=RUN&suite=suite-0&case=CASE&model=MODEL&policy=feedback"},
	{"case", "/case?run=RUN&suite=suite-0&case=CASE"},
	{"runs", "/runs?after=RUN"},
	{"run", "/run?run=RUN"},
	{"compare-runs", "/compare?run=RUN"},
	{"compare-runs-again", "/compare?run=night-002"},
	{"compare-rows", "/compare?run=RUN&by=rows"},
	{"compare-rows-worse", "/compare?run=RUN&base_model=scripted-a&model=scripted-d"},
}

// BenchmarkPages times whole requests over loopback, compression included. Each
// is for a run picked at random, so that few comparisons are remembered.
// While a run is writing, every other one is for that run.
func BenchmarkPages(b *testing.B) {
	program.RelaxGC()
	size := storetest.Year
	size.Runs = *benchRuns
	path := *benchDatabase
	if path == "" {
		path = filepath.Join(b.TempDir(), "bench.db")
	}
	st, err := store.Open(path)
	must(b, err)
	b.Cleanup(func() { st.Close() })
	fillNights(b, st, size)
	root := serve(b, st)

	b.Run("overview-size", func(b *testing.B) {
		total := 0
		for b.Loop() {
			total = 0
			for _, address := range []string{"/?last=365", stylesheet.path, script.path, themeScript.path, icon.path} {
				total += fetch(b, root+address)
			}
		}
		b.ReportMetric(float64(total)/1000, "kB")
	})
	b.Run("idle", func(b *testing.B) { timePages(b, root, size, &atomic.Value{}) })
	b.Run("writing", func(b *testing.B) { timePages(b, root, size, keepWriting(b, path, size)) })
}

// fillNights stores the runs that the database lacks. Playing a trial costs
// twice as much as storing it, so every week has the replies of the first.
func fillNights(b *testing.B, st *store.Store, size storetest.Size) {
	ctx := b.Context()
	cases, err := storetest.Cases(size)
	must(b, err)
	var week [7][]record.Trial
	for night := range size.Runs {
		run, day := storetest.NewRun(size, night), night%len(week)
		if _, err := st.FindRun(ctx, run.ID); !errors.Is(err, store.ErrNotFound) {
			must(b, err)
			continue
		}
		if run.Seed = day + 1; week[day] == nil {
			week[day] = storetest.Trials(run, cases)
		}
		for i := range week[day] {
			week[day][i].FinishedAt = run.StartedAt.Add(time.Minute)
		}
		must(b, st.CreateRun(ctx, run, storetest.Stream(cases)))
		for batch := range slices.Chunk(week[day], 256) {
			must(b, st.AddTrials(ctx, run.ID, batch))
		}
		must(b, st.FinishRun(ctx, run.ID))
	}
}

func timePages(b *testing.B, root string, size storetest.Size, live *atomic.Value) {
	for _, page := range benchPages {
		b.Run(page.name, func(b *testing.B) {
			// With one seed, a page would find the comparisons of the one before it remembered.
			random := rand.New(rand.NewPCG(1, uint64(crc32.ChecksumIEEE([]byte(b.Name())))))
			var times []time.Duration
			for b.Loop() {
				run := storetest.NewRun(size, random.IntN(size.Runs))
				if id, writing := live.Load().(string); writing && len(times)%2 == 0 {
					run.ID = id
				}
				address := strings.NewReplacer("RUN", run.ID, "MODEL", run.Models[random.IntN(size.Models)].Name,
					"TOOL", storetest.ToolName(random.IntN(size.Tools)), "CASE", fmt.Sprintf("case-%06d", random.IntN(benchCases))).Replace(page.address)
				start := time.Now()
				fetch(b, root+address)
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(times[len(times)*95/100].Seconds()*1000, "p95-ms")
		})
	}
}

// fetch returns the size of a response's body as it travels.
func fetch(b *testing.B, address string) int {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, address, nil)
	must(b, err)
	request.Header.Set("Accept-Encoding", "gzip")
	response, err := http.DefaultClient.Do(request)
	must(b, err)
	defer response.Body.Close()
	size, err := io.Copy(io.Discard, response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		b.Fatalf("%s: %s, %v", address, response.Status, err)
	}
	return int(size)
}

// keepWriting stores one night's run after another, on connections of its own,
// committing a case's eight trials ten times a second. Its result names the run
// that is being written.
func keepWriting(b *testing.B, path string, size storetest.Size) *atomic.Value {
	st, err := store.Open(path)
	must(b, err)
	cases, err := storetest.Cases(size)
	must(b, err)
	run := storetest.NewRun(size, size.Runs)
	batches := slices.Collect(slices.Chunk(storetest.Trials(run, cases), size.Models*size.Policies))

	var live atomic.Value
	var stopped atomic.Bool
	ctx := context.Background()
	writeRun := func() error {
		run.ID = fmt.Sprint("live-", time.Now().UnixMilli())
		err := st.CreateRun(ctx, run, storetest.Stream(cases))
		for i := 0; err == nil && i < len(batches) && !stopped.Load(); i++ {
			err = errors.Join(st.AddTrials(ctx, run.ID, batches[i]), st.Heartbeat(ctx, run.ID))
			if i == benchCases {
				live.Store(run.ID)
			}
			time.Sleep(100 * time.Millisecond)
		}
		return errors.Join(err, st.FinishRun(ctx, run.ID))
	}
	done := make(chan error, 1)
	go func() {
		var err error
		for err == nil && !stopped.Load() {
			err = writeRun()
		}
		done <- errors.Join(err, st.Close())
	}()
	b.Cleanup(func() {
		stopped.Store(true)
		must(b, <-done)
	})
	for live.Load() == nil && len(done) == 0 {
		time.Sleep(100 * time.Millisecond)
	}
	return &live
}
