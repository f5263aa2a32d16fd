package view

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/a-h/templ"
	"pgregory.net/rapid"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/metrics"
	"toolmend/internal/proptest"
)

func draw(t *testing.T, component templ.Component) *goquery.Document {
	t.Helper()
	var html strings.Builder
	if err := component.Render(t.Context(), &html); err != nil {
		t.Fatal(err)
	}
	page, err := goquery.NewDocumentFromReader(strings.NewReader(html.String()))
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func texts(selection *goquery.Selection) []string {
	return selection.Map(func(_ int, s *goquery.Selection) string { return strings.Join(strings.Fields(s.Text()), " ") })
}

func rate(k, n int) *metrics.Rate { return metrics.Count{K: k, N: n}.Rate() }

func TestPercentKeepsItsEndsForNoneAndAll(t *testing.T) {
	for share, want := range map[float64]string{0: "0%", 0.004: "<1%", 0.005: "1%", 50.0 / 95: "53%", 0.996: ">99%", 1: "100%", math.NaN(): "–"} {
		if got := Percent(share); got != want {
			t.Errorf("Percent(%v) = %q, want %q", share, got, want)
		}
	}
}

func TestRateShowsItsDoubt(t *testing.T) {
	firm := draw(t, Rate(rate(50, 95), "/trials"))
	if got := texts(firm.Find("a.rate:not(.few)[href='/trials']")); !slices.Equal(got, []string{"53% 43–62 50/95"}) {
		t.Errorf("a firm rate reads %q", got)
	}
	if firm.Find("rect.range[x='42.7%'][width='19.7%']").Length() != 1 {
		t.Error("the band does not span the interval")
	}
	if draw(t, Rate(rate(3, 3), "")).Find("span.rate.few").Length() != 1 {
		t.Error("3 of 3 does not look uncertain")
	}
	if missing := draw(t, Rate(nil, "/trials")); missing.Find(".absent").Length() != 1 || missing.Find("a, svg").Length() != 0 {
		t.Error("an absent rate does not look missing")
	}
}

func TestLeaderboard(t *testing.T) {
	results := []metrics.Result{
		{Model: "a", Trials: 4, Outcomes: map[string]int{"fallback": 1, "valid": 3}, RightByOutcome: map[string]metrics.Count{"valid": {K: 2, N: 3}, "fallback": {N: 1}},
			Flags: map[string]int{"out_of_steps": 1}, Headline: metrics.Headline{CallRates: metrics.CallRates{Right: rate(2, 4)}}, Constrained: true},
		{Model: "b", Headline: metrics.Headline{CallRates: metrics.CallRates{Right: rate(1, 2)}}, PolicyOnly: 2},
		{Model: "c", Headline: metrics.Headline{CallRates: metrics.CallRates{Right: rate(1, 4)}}},
		{Model: "d"},
	}
	page := draw(t, templ.Join(Leaderboard(Board{Results: results}), Glossary()))
	if got := texts(page.Find("td.place")); !slices.Equal(got, []string{"1", "1", "3", "–"}) {
		t.Errorf("places are %q", got)
	}
	for _, selector := range []string{
		"[data-model=a] [data-measure=first_attempt_validity] [data-mark=constrained]",
		"[data-model=b] [data-mark=policy_only]",
		".right[data-outcome=valid][width='50.0%'] + .wrong[data-outcome=valid][x='50.0%']:contains(V) + .wrong[data-outcome=fallback][x='75.0%']",
		"[data-model=a] [data-measure=fallback] .out-of-steps:contains('+1 out of steps')",
		"th[data-measure=first_attempt_validity] + th[data-measure=missed]",
		"th[data-measure=fallback] + th[data-measure=dropped]",
	} {
		if page.Find(selector).Length() != 1 {
			t.Errorf("not exactly one %s", selector)
		}
	}
	if page.Find("a").Length() != 0 {
		t.Error("there are links without a Linker")
	}
	for _, term := range page.Find("[popovertarget]").EachIter() {
		if id := term.AttrOr("popovertarget", ""); page.Find("[popover]#"+id).Length() != 1 {
			t.Errorf("%s has no definition", id)
		}
	}
}

func TestHeatIsDarkestWhereWorst(t *testing.T) {
	field := func(name string, k int) metrics.FieldResult {
		return metrics.FieldResult{Tool: "t", Field: name, CallRates: metrics.CallRates{Validity: rate(k, 100), Fallback: rate(k, 100)}}
	}
	board := Board{Results: []metrics.Result{
		{Model: "a", Fields: []metrics.FieldResult{field("x", 100), field("y", 99)}},
		{Model: "b", Fields: []metrics.FieldResult{field("y", 0)}},
	}}
	for measure, want := range map[metrics.Measure][]string{metrics.Validity: {"1", "5", "0", "none"}, metrics.Fallback: {"5", "none", "5", "0"}} {
		got := draw(t, HeatMap(board, measure)).Find("td").Map(func(_ int, s *goquery.Selection) string { return s.AttrOr("data-heat", "") })
		if !slices.Equal(got, want) {
			t.Errorf("%s: levels are %q, want %q", measure, got, want)
		}
	}
}

func TestJSONMarksTheExactValue(t *testing.T) {
	page := draw(t, JSON(`{"z":9007199254740993,"items":[{"qty":1},{"qty":"<b>"}],"a/b":{},"c":[]}`, []chat.Issue{
		{Kind: chat.KindType, Pointer: "/items/1/qty", Message: "wants a number"},
		{Kind: chat.KindType, Pointer: "/a~1b", Message: "wants text"},
		{Kind: chat.KindMissing, Pointer: "/title", Message: "title is required"},
	}))
	if got := texts(page.Find(".marked, .issue")); !slices.Equal(got, []string{
		`"qty": "<b>"`, "✕ type wants a number", `"a/b": {},`, "✕ type wants text", "✕ missing title is required",
	}) {
		t.Errorf("marks are %q", got)
	}
	if got := texts(page.Find(".line"))[1]; got != `"z": 9007199254740993,` {
		t.Errorf("the first member reads %q", got)
	}
	if got := draw(t, JSON("{\"a\": \u202e<i>", nil)).Find(".raw").Text(); got != `{"a": \u202e<i>` {
		t.Errorf("broken JSON reads %q", got)
	}
}

func jsonValues(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{rapid.Int().AsAny(), rapid.Bool().AsAny(), rapid.StringOf(rapid.RuneFrom([]rune(`a"\{]/~é `))).AsAny()}
	if depth > 0 {
		inner := jsonValues(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(rapid.StringMatching(`[a"/]{0,2}`), inner, 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

func TestLayoutIsThatOfTheStandardLibrary(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		value := jsonValues(3).Draw(t, "value")
		want, _ := json.MarshalIndent(value, "", "  ")
		lines, _ := layOut(jsonval.Encode(value), nil)
		var got []string
		for _, line := range lines {
			got = append(got, line.indent+line.key+line.value+line.comma)
		}
		if strings.Join(got, "\n") != string(want) {
			t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
		}
	})
}

func TestDiffIgnoresKeyOrder(t *testing.T) {
	if draw(t, Diff(`{"a":1,"b":2}`, `{ "b":2, "a":1 }`)).Find(".unchanged").Length() != 1 {
		t.Error("a new order counts as a change")
	}
	page := draw(t, Diff(`{"a":"1","b":2}`, `{"b":2,"a":1,"c":3}`))
	if removed, added := texts(page.Find("del")), texts(page.Find("ins")); !slices.Equal(removed, []string{`"a": "1"`}) || !slices.Equal(added, []string{`"a": 1`, `"c": 3`}) {
		t.Errorf("removed %q, added %q", removed, added)
	}
}

func TestCostLabelsCoverNothing(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		board := Board{Results: make([]metrics.Result, rapid.IntRange(1, 7).Draw(t, "policies"))}
		for i := range board.Results {
			result := &board.Results[i]
			result.Policy, result.TokensPerTrial = "constrained", new(100*float64(rapid.IntRange(3, 9).Draw(t, "tokens")))
			result.Right = rate(rapid.IntRange(0, 10).Draw(t, "right"), 10)
		}
		board.Results[0].TokensPerTrial = new(900.0)
		points, tick := board.costPoints()
		if tick != 300 || points[0].x != 0.75 {
			t.Fatalf("900 tokens are at %v, with ticks of %d", points[0].x, tick)
		}
		for i, point := range points {
			l := point.label
			for j, other := range points {
				onPoint := other.x > l.left && other.x < l.right && math.Abs(other.y-l.y) < labelHeight
				onLabel := i != j && other.label.left < l.right && other.label.right > l.left && math.Abs(other.label.y-l.y) < labelHeight
				if onPoint || onLabel || l.y < 0 || l.y > 1 {
					t.Fatalf("label %d, %+v, is out of the plot or covers point %d or its label", i, l, j)
				}
			}
		}
	})
}

func TestNamesKeepTheirEndsAndBreakBetweenWords(t *testing.T) {
	if got := ClipName("hf.co/unsloth/Qwen3-Coder-30B-A3B-Instruct-GGUF:Q4_K_M", 24); got != "hf.co/unslo…-GGUF:Q4_K_M" {
		t.Errorf("the clipped name is %q", got)
	}
	for name, want := range map[string]string{
		"book_meeting.startsAt": "book_|meeting.|startsAt", "comparePriorYear": "comparePrior|Year", "smollm2:1.7b": "smollm2:|1.7b", "": "",
		strings.Repeat("x", 30): strings.Repeat("x", 22) + "|xxxxxxxx",
	} {
		if got := strings.Join(pieces(name), "|"); got != want {
			t.Errorf("%q breaks as %q", name, got)
		}
	}
	if page := draw(t, FieldName("<b>", "a_<i>")); page.Find("code").Text() != "<b>.a_<i>" {
		t.Errorf("the name reads %q", page.Text())
	}
}
