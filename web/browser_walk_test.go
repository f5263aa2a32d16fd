package web

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"toolmend/internal/browsertest"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

func spelled(rate *metrics.Rate) string {
	if rate == nil {
		return "none"
	}
	return fmt.Sprintf("%s %d/%d", view.Percent(rate.Value()), rate.K, rate.N)
}

// figures reads the rates in the cells that match, as spelled writes them.
func figures(b *browsertest.Browser, cells string) []string {
	return browsertest.Eval[[]string](b, "[...document.querySelectorAll(`"+cells+"`)].map(cell => cell.querySelector('.absent') ? 'none'"+
		" : cell.querySelector('.rate b').textContent + ' ' + cell.querySelector('.fraction').textContent)")
}

func wantBoard(t *testing.T, b *browsertest.Browser, results []metrics.Result) {
	t.Helper()
	var want []string
	for _, result := range results {
		for _, measure := range (view.Board{Results: results}).Rates(metrics.OfResult) {
			want = append(want, spelled(measure.InHeadline(result.Headline)))
		}
	}
	if got := figures(b, "#results td[data-measure]"); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("the page shows\n%q\nand the report\n%q", got, want)
	}
}

func TestBrowserWalksFromTheOverviewToATrialAndBack(t *testing.T) {
	st := filled(t)
	b, root := browsertest.Start(t), serve(t, st)
	all := reported(t, st, store.Latest, record.AllCases)

	b.Open(root)
	wantBoard(t, b, all)
	b.Wait("#trend canvas")
	b.Click("#results summary")
	b.Click("#results th[data-measure=fallback] .term")
	b.WaitText(".definition:popover-open", "out of all first-attempt calls")
	browsertest.Run(b, "pressing Escape", chromedp.KeyEvent("\x1b"))

	b.Set("#filter-cases", "prompt")
	b.Wait("#filter-cases [value=prompt][selected]")
	b.Until(`location.search === "?cases=prompt"`)
	wantBoard(t, b, reported(t, st, store.Latest, record.PromptCases))
	b.Wait("#results[open]")
	b.Set("#filter-rate", "first_attempt_validity")
	b.Until(`location.search === "?cases=prompt&rate=first_attempt_validity" && document.querySelectorAll("#trend canvas").length === 1`)
	b.Back()
	b.Until(`document.querySelector("#filter-rate")?.value === "right"`)
	b.Back()
	b.Until(`location.search === "" && document.querySelector("#filter-cases").value === ""`)
	wantBoard(t, b, all)

	b.Open(root + "/tools?policy=feedback")
	b.Follow("#heat tr[data-tool=book_call_00][data-field=minutes] th a")
	b.WaitText("h1", "book_call_00.minutes")
	var want []string
	for _, result := range all {
		for _, rate := range (view.Board{Results: all}).Rates(metrics.OfField) {
			if result.Policy == "feedback" {
				want = append(want, spelled(rate.InResult(&result, "book_call_00", "minutes")))
			}
		}
	}
	if got := figures(b, "#rates td[data-measure]"); !slices.Equal(got, want) {
		t.Errorf("the field shows %q, and the report %q", got, want)
	}

	b.Follow("#failing-trials")
	failing := b.Text("#total")
	b.Set("#filter-kind", "range")
	b.Wait("#filter-kind [value=range][selected]")
	if narrowed := b.Text("#total"); narrowed == failing || !strings.Contains(b.Location(), "kind=range") {
		t.Errorf("the filter left %s, at %s", narrowed, b.Location())
	}
	b.Follow("#trials a.trial")
	b.WaitText(".timeline .marked:has(+ [data-kind=range])", `"minutes"`)
	b.Back()
	b.Until(`document.querySelector("#filter-kind")?.value === "range"`)
	b.Back()
	b.Until(`document.querySelector("#filter-kind")?.value === ""`)
	b.WaitText("#total", failing)
}

const writerVariable = "TOOLMEND_TEST_WRITER"

// TestMain doubles as the other process of a live run: it stores ten more cases
// for each line of its input, and finishes the run at the end of it.
func TestMain(m *testing.M) {
	if path := os.Getenv(writerVariable); path == "" {
		os.Exit(m.Run())
	} else if err := writeOnCue(context.Background(), path); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func writeOnCue(ctx context.Context, path string) error {
	st, err := store.Open(path)
	if err != nil {
		return err
	}
	defer st.Close()
	size := storetest.Size{Models: 2, Cases: 20}
	run := storetest.NewRun(size, 0)
	cases, err := storetest.Cases(size)
	if err == nil {
		err = st.CreateRun(ctx, run, storetest.Stream(cases))
	}
	for cues := bufio.NewScanner(os.Stdin); err == nil && cues.Scan(); cases = cases[10:] {
		err = errors.Join(st.Heartbeat(ctx, run.ID), st.AddTrials(ctx, run.ID, storetest.Trials(run, cases[:10])))
	}
	return errors.Join(err, st.FinishRun(ctx, run.ID))
}

func TestBrowserWatchesARunThatAnotherProcessWrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "live.db")
	st, err := store.Open(path)
	must(t, err)
	t.Cleanup(func() { st.Close() })
	root := serve(t, st)
	b := browsertest.Start(t)
	b.Open(root)
	b.Wait("#welcome")
	browsertest.Eval[bool](b, "window.sameLoad = true")

	writer := exec.CommandContext(t.Context(), os.Args[0])
	writer.Env, writer.Stderr = append(os.Environ(), writerVariable+"="+path), os.Stderr
	cues, err := writer.StdinPipe()
	must(t, err)
	must(t, writer.Start())
	fmt.Fprintln(cues)
	b.WaitText(".progress", "20 of 40")
	b.Wait("[data-status=running]")
	wantBoard(t, b, reported(t, st, store.Latest, record.AllCases))

	fmt.Fprintln(cues)
	must(t, cues.Close())
	must(t, writer.Wait())
	b.WaitText(".heading .byline", "40 trials")
	wantBoard(t, b, reported(t, st, store.Latest, record.AllCases))
	if !browsertest.Eval[bool](b, "!!window.sameLoad") {
		t.Error("the page was loaded again, not updated in place")
	}
}

func TestBrowserLogsInAndFiltersWithoutScript(t *testing.T) {
	server := httptest.NewServer(lockedVisitor(t).site)
	t.Cleanup(server.Close)
	b := browsertest.Start(t)
	b.Tolerate("401")
	browsertest.Run(b, "switching script off", chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		return err
	}))

	b.Open(server.URL + "/trials?model=scripted-a")
	b.Set("#token", "secret")
	b.Follow("form button")
	b.WaitText("#total", "120 trials")
	if browsertest.Eval[bool](b, "!!window.htmx") {
		t.Fatal("script is running")
	}
	b.Set("#filter-policy", "none")
	b.Follow(".filters button")
	b.WaitText("#total", "60 trials")
	b.Click("#trials .term")
	b.WaitText(".definition:popover-open", "How each trial ended")
	b.Follow("form[action='/logout'] button")
	b.Open(server.URL)
	b.Wait("#token")
}

func TestBrowserKeepsNamesAsTextInChartsAndRemembersTheTheme(t *testing.T) {
	b, root := browsertest.Start(t), serve(t, awkwardStore(t))
	b.Emulate(1440, 1200, "light")
	b.Open(root)
	b.Wait(".u-over")
	browsertest.Eval[bool](b, `!!document.querySelector(".u-over").scrollIntoView({block: "center"})`)
	at := browsertest.Eval[[2]float64](b, `(r => [r.right - 20, r.y + 50])(document.querySelector(".u-over").getBoundingClientRect())`)
	browsertest.Run(b, "pointing at the chart", chromedp.MouseEvent("mouseMoved", at[0], at[1]))
	b.WaitText(".tip", awkward+" · ")
	b.WaitText(".tip", "model digest changed for "+awkward)
	if browsertest.Eval[bool](b, `!!document.querySelector("#escaped")`) {
		t.Error("a name became markup")
	}

	b.Click("#theme")
	b.Open(root + "/runs")
	b.Until(`getComputedStyle(document.documentElement).colorScheme === "dark"`)
}

func TestBrowserShowsNothingAfterLoggingOut(t *testing.T) {
	first, second := httptest.NewServer(lockedVisitor(t).site), httptest.NewServer(lockedVisitor(t).site)
	t.Cleanup(first.Close)
	t.Cleanup(second.Close)
	b := browsertest.Start(t)
	b.Tolerate("401")
	for _, root := range []string{second.URL, first.URL} {
		b.Open(root + "/trials")
		b.Set("#token", "secret")
		b.Follow("form button")
	}
	b.Set("#filter-policy", "none")
	b.Wait("#filter-policy [value=none][selected]")
	b.Follow("#trials a.trial")
	b.Wait(".timeline")
	b.Follow("form[action='/logout'] button")

	for _, address := range []string{"/trial?", "/trials?policy=none&run=night-003$", "/trials?run=night-003$"} {
		b.Back()
		b.Until(`(location.pathname + location.search + "$").startsWith("` + address + `") && document.querySelector("#token")`)
		if text := b.Text("body"); strings.Contains(text, "case-") {
			t.Errorf("Back to %s shows %.300s", address, text)
		}
	}
	b.Open(first.URL + "/api/v1/trials.csv")
	b.Wait("#token")
	b.Open(second.URL + "/trials")
	b.Wait("#trials")
}
