package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"toolmend/internal/chat"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

func TestAnEmptyDatabaseShowsTheCommand(t *testing.T) {
	v := visit(t, emptyStore(t))
	for _, path := range []string{"/", "/model", "/tools", "/trials", "/runs", "/compare"} {
		wantText(t, v.page(path), "#welcome .command", "eval run --model")
	}
	if got := v.get("/api/v1/runs").Body.String(); strings.TrimSpace(got) != `{"runs":[]}` {
		t.Errorf("the list of runs is %s", got)
	}
}

func TestEveryRateLeadsToTheTrialsThatMakeIt(t *testing.T) {
	v := visit(t, filled(t))
	checked := 0
	for _, address := range []string{"/", "/?cases=replay", "/model", "/tools?rate=fallback", "/field?tool=book_call_00&field=minutes"} {
		for _, link := range v.page(address).Find("a.rate").EachIter() {
			target, err := url.Parse(link.AttrOr("href", ""))
			must(t, err)
			query := params(target.Query())
			var list struct{ Trials []store.TrialSummary }
			v.json(query.with("limit", "1000").at("/api/v1"+target.Path), &list)
			var sum metrics.Count
			for _, trial := range list.Trials {
				count := countBehind(trial.Tally, query)
				if count.N == 0 {
					t.Errorf("%s lists %s, which is not in the rate", target, trial.Case)
				}
				sum.Add(count)
			}
			if shown := link.Find(".fraction").Text(); shown != fmt.Sprintf("%d/%d", sum.K, sum.N) {
				t.Errorf("%s shows %s, but the trials at %s add up to %v", address, shown, target, sum)
			}
			checked++
		}
	}
	if checked < 100 {
		t.Errorf("only %d rates were found", checked)
	}
}

func countBehind(tally metrics.Tally, query params) metrics.Count {
	if retry, err := strconv.Atoi(query.get("retry")); err == nil {
		return tally.Retries[retry-1].Healed
	}
	return metrics.Measure(query.get("rate")).InTally(&tally, query.get("tool"), query.get("field"))
}

func TestAPairedFigureOpensThePairedTrials(t *testing.T) {
	st, size := emptyStore(t), storetest.Size{Cases: 80}
	cases, err := storetest.Cases(size)
	must(t, err)
	must(t, storetest.Save(t.Context(), st, storetest.NewRun(size, 0), cases))
	must(t, storetest.Save(t.Context(), st, storetest.NewRun(storetest.Size{Cases: 60}, 1), cases[:60]))
	v := visit(t, st)
	page := v.page("/compare?base=night-001")
	right, paired, _ := strings.Cut(page.Find(".differences [data-measure=right] td a .policy").First().Text(), "/")
	list := v.follow(page, ".differences [data-measure=right] td a")
	wantText(t, list, "#total", paired+" trials", "#in-k", right+" right")
	rows := list.Find("a.trial").Length() + v.follow(list, "a[rel=next]").Find("a.trial").Length()
	if inFile := len(v.csv(list.Find(".downloads a").AttrOr("href", ""))) - 1; strconv.Itoa(rows) != paired || inFile != rows || rows > 60 {
		t.Errorf("%s trials were paired; the pages have %d and the CSV %d", paired, rows, inFile)
	}
}

func TestASearchHasACountOrSaysWhyNot(t *testing.T) {
	st := emptyStore(t)
	must(t, storetest.Fill(t.Context(), st, storetest.Size{Runs: 2, Cases: 100}))
	wantText(t, visit(t, st).page("/trials?q=urgent"), "#total", "80 trials")
	pruned := trialsPage{run: record.StoredRun{Pruned: true}, filter: store.TrialFilter{Text: "urgent"}}
	wantText(t, draw(t, trialsView(pruned)), "#pruned", "transcripts were pruned")
}

func TestPagingVisitsEveryTrialOnce(t *testing.T) {
	v := visit(t, filled(t))
	page := v.page("/trials?run=all&model=scripted-a&policy=none")
	wantText(t, page, "#total", "180 trials")
	seen, rows := map[string]bool{}, 0
	for {
		for _, link := range page.Find("#trials a.trial").EachIter() {
			seen[link.AttrOr("href", "")] = true
			rows++
		}
		if page.Find("a[rel=next]").Length() == 0 {
			break
		}
		page = v.follow(page, "a[rel=next]")
	}
	if rows != 180 || len(seen) != 180 {
		t.Errorf("the pages have %d rows, of %d trials", rows, len(seen))
	}
	runs := v.page("/runs?limit=2")
	wantText(t, v.follow(runs, "a[rel=next]"), "tr[data-run=night-001]:only-child", "complete")
}

func TestTheTrendKeepsRunsApartAndMarksChanges(t *testing.T) {
	st := emptyStore(t)
	size := storetest.Size{Models: 2, Cases: 10}
	cases, err := storetest.Cases(size)
	must(t, err)
	runs := []record.Run{storetest.NewRun(size, 0), storetest.NewRun(size, 1), storetest.NewRun(size, 2)}
	runs[1].Models = runs[1].Models[:1]
	runs[2].Models[0].Digest, runs[2].ToolsHash = "new", "new"
	for _, run := range runs {
		must(t, storetest.Save(t.Context(), st, run, cases))
	}
	page := visit(t, st).page("/")
	var chart trend
	must(t, json.Unmarshal([]byte(page.Find("[data-trend]").AttrOr("data-trend", "")), &chart))
	if len(chart.Runs) != 3 || chart.Runs[1].Mark != "" || chart.Runs[2].Mark != "MS" || len(chart.Series) != 2 {
		t.Fatalf("the chart is %+v", chart)
	}
	for i, run := range runs {
		results, err := st.Results(t.Context(), run.ID, record.AllCases)
		must(t, err)
		for _, series := range chart.Series {
			var want, got [2]int
			for _, result := range results {
				if strings.HasPrefix(series.Name, result.Model) {
					want = [2]int{result.Right.K, result.Right.N}
				}
			}
			if point := series.Points[i]; point != nil {
				got = [2]int(point[:2])
			}
			if got != want {
				t.Errorf("%s in %s is %v, want %v", series.Name, run.ID, got, want)
			}
		}
	}
	wantText(t, page, "#trend-changes li", "model digest changed for scripted-a; schema changed")
}

func TestCaveatsAreShown(t *testing.T) {
	st := emptyStore(t)
	size := storetest.Size{Models: 2, Policies: 3, Cases: 20}
	cases, err := storetest.Cases(size)
	must(t, err)
	run := storetest.NewRun(size, 0)
	run.PlaybackOf, run.RecordedAt = "earlier", storetest.Start
	run.Models[0].StripsSchemas, run.Models[1].Constrained = true, true
	run.ShardCount, run.Shards, run.Cases = 3, []int{2}, 60
	must(t, storetest.Save(t.Context(), st, run, cases))

	v := visit(t, st)
	wantText(t, v.page("/"),
		".heading [data-mark=recorded]", "recorded 1 Jan 2025", ".heading .byline", "scripted-a, scripted-b",
		"#constrained", "cannot be compared", "[data-model=scripted-b] [data-mark=constrained]", "constrained",
		"[data-policy=repair] [data-mark=policy_only]", "policy only", "#unfinished", "have not arrived: 1, 3")
	if replays := v.page("/?cases=replay"); replays.Find("td[data-measure=first_attempt_validity] .absent").Length() != 6 {
		t.Error("replay cases have a validity, though their first attempts are not the model's")
	}

	field := v.page("/field?tool=book_call_00&field=minutes&model=scripted-a&policy=feedback")
	wantText(t, field, ".schema .written", `"minimum": 15`, ".schema .shown", `"integer"`, ".finding", "15", "#feedback", "As sent to the model")
	if strings.Contains(field.Find(".schema .shown").Text(), "minimum") {
		t.Error("the model is said to have seen a constraint that its server strips")
	}
	wantText(t, v.page("/field?tool=book_call_00&field=minutes&policy=none"), "#feedback", "does not send")
}

func TestATrialReadsAsATimeline(t *testing.T) {
	v := visit(t, filled(t))
	page := v.follow(v.page("/trials?outcome=healed&grade=right&field=minutes&kind=type&tag=call&retry=1&part=hits"), "#trials a.trial")
	events := page.Find(".timeline > li").Map(func(_ int, li *goquery.Selection) string { return li.AttrOr("data-event", "") })
	if got := strings.Join(events, " "); got != "attempt feedback attempt end" {
		t.Fatalf("the timeline is %q", got)
	}
	wantText(t, page,
		".timeline > li:first-child .marked", `"minutes"`, ".marked + .issue[data-kind="+string(chat.KindType)+"]", "expected an integer",
		"[data-event=feedback]", "minutes", ".changes del", `"minutes": "`, ".changes ins", `"minutes": `,
		".expected", "book_call_", ".actual", "book_call_", "#rerun code", "--policy feedback")

	matrix := v.follow(page, "#side-by-side")
	if links := matrix.Find("#matrix a.row").Length(); links != 8 {
		t.Errorf("the case has %d trials, want 2 models × 2 policies × 2 repeats", links)
	}
}

func TestCompareListsWhatOnlyOneRunHas(t *testing.T) {
	st := emptyStore(t)
	cases, err := storetest.Cases(storetest.Size{})
	must(t, err)
	for night, size := range []storetest.Size{{Policies: 2}, {Models: 3}} {
		must(t, storetest.Save(t.Context(), st, storetest.NewRun(size, night), cases))
	}
	wantText(t, visit(t, st).page("/compare"),
		"#verdict", "Only the base run has scripted-a / none.",
		"#verdict", "Only the new run has scripted-b / feedback, scripted-c / feedback.")
}

func TestCompareTakesTheRunBefore(t *testing.T) {
	v := visit(t, filled(t))
	page := v.page("/compare?run=night-002")
	wantText(t, page, "#verdict[data-status]", "", "#changes", "1 → 2", ".flips", "worse")
	if base := page.Find("#filter-base [selected]").AttrOr("value", ""); base != "night-001" || page.Find(".comparison").Length() != 4 {
		t.Errorf("the base is %q, with %d comparisons", base, page.Find(".comparison").Length())
	}
	wantText(t, v.page("/compare?run=night-001&by=runs"), ".empty", "No complete run of these cases comes before")
	wantText(t, v.page("/compare?model=scripted-a&policy=none&base_model=scripted-a&base_policy=feedback"),
		"#verdict", "The base, scripted-a / feedback, is right more often", "tr[data-measure=right] .change b", "−")
}

func TestBadAddressesSayWhatIsWrong(t *testing.T) {
	v := visit(t, filled(t))
	for address, want := range map[string]string{
		"/?run=nope": "404 nope", "/?cases=all": "400 cases must be one of", "/?last=0": "400 last must be", "/tools?rate=missed": "400 rate must be",
		"/trials?outcome=great": "400 outcome must be", "/trials?after=x": "400 after must be", "/field": "400 name a tool",
		"/tool?tool=nope": "404 has no tool", "/field?tool=book_call_00&field=nope": "404 with a field", "/trials?run=*&line=x": "400 needs one run",
		"/trial?id=1": "404 trial 1", "/trial?suite=suite-0&case=case-000001&model=x": "404 no trial", "/case?case=nope": "404 nope",
		"/compare?base=nope": "404 nope", "/nope": "404 Not Found", "/api/v1/results?run=nope": `404 {"error":`, "/api/v1/nope": `404 {"error":`,
	} {
		status, text, _ := strings.Cut(want, " ")
		if got := v.send(http.MethodGet, address, nil); strconv.Itoa(got.Code) != status || !strings.Contains(got.Body.String(), text) {
			t.Errorf("%s: %d, want %s", address, got.Code, want)
		}
	}
}

func TestAnUpToDatePageIsNotSentAgain(t *testing.T) {
	v := visit(t, filled(t))
	var headers map[string]string
	must(t, json.Unmarshal([]byte(v.page("/").Find("#poll").AttrOr("hx-headers", "")), &headers))
	for address, want := range map[string]int{"/": http.StatusNoContent, "/?run=night-001": http.StatusOK} {
		if got := v.send(http.MethodGet, address, nil, stateHeader, headers[stateHeader]); got.Code != want {
			t.Errorf("%s: %d, want %d", address, got.Code, want)
		}
	}
}
