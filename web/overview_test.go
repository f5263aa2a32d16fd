package web

import (
	"strconv"
	"strings"
	"testing"

	"toolmend/internal/gate/gatetest"
	"toolmend/internal/record"
)

// scored is a run in which each "model/policy" is right on its first so many of 40 cases.
func scored(t *testing.T, right map[string]int) visitor {
	st, _ := gatetest.Night{
		Run:   record.Run{Models: gatetest.Models("a", "b"), Policies: gatetest.Policies("none", "feedback", "repair")},
		Cases: gatetest.Cases(40, gatetest.Expects),
		Script: func(i int, key record.TrialKey) string {
			if i < right[key.Model+"/"+key.Policy] {
				return gatetest.Right
			}
			return gatetest.Wrong
		},
	}.Store(t)
	return visit(t, st)
}

// Where one side wins d cases and loses none, the two-sided p is 2/2^d: 0.06 at five, 0.03 at six.
func TestALeadIsClearOnlyBeyondNoise(t *testing.T) {
	v := scored(t, map[string]int{"b/feedback": 36, "b/repair": 31, "b/none": 20, "a/repair": 30})
	page := v.page("/")
	wantText(t, page, "#leader h2", "Ship b with feedback", "#right", "90% right, 36/40", "#gain.good", "+40 points over no healing",
		".rival:first-child", "Too close to call against repair (78%)", ".rival:last-child", "Clearly ahead of a with repair (75%)")
	wantText(t, v.follow(page, ".rival:first-child a"), "#verdict", "cannot separate")
	wantText(t, v.follow(page, ".rival:last-child a"), "#verdict", "is right more often")
	if models, validities := page.Find(".summary tbody").Length(), page.Find(".summary [data-measure=first_attempt_validity]").Length(); models != 2 || validities != 2 {
		t.Errorf("%d models have %d validities", models, validities)
	}
	wantText(t, v.follow(page, ".summary [data-model=a] [data-policy=repair] th a"), "#losses header", "a with repair", "#losses [data-loss=wrong_value]", "−10")

	wantText(t, scored(t, map[string]int{"a/feedback": 25, "a/none": 20}).page("/"), "#gain:not(.good)", "(within noise)")
	wantText(t, scored(t, map[string]int{"a/none": 20}).page("/"), "#leader", "No policy of this run is right more often than no healing")
	ungraded, _ := gatetest.Night{Cases: gatetest.Cases(2, gatetest.Ungraded)}.Store(t)
	wantText(t, visit(t, ungraded).page("/"), "#leader", "No trial was graded")
}

func TestThePagesSayWhereRightAnswersAreLost(t *testing.T) {
	replies := []string{`book {"minutes": 3000}`, `book {"minutes": 3000}`, gatetest.Silent, `cancel {}`, gatetest.Stubborn, gatetest.Heals, gatetest.Right}
	st, _ := gatetest.Night{
		Tools:  strings.TrimSuffix(gatetest.Tools, "]") + `, {"name": "cancel"}]`,
		Cases:  gatetest.Cases(len(replies), gatetest.Expects),
		Script: func(i int, _ record.TrialKey) string { return replies[i] },
	}.Store(t)
	v := visit(t, st)
	overview := v.page("/")
	left := len(replies)
	for loss, trials := range map[string]int{"wrong_value": 2, "no_call": 1, "wrong_tool": 1, "not_accepted": 1} {
		left -= trials
		wantText(t, overview, "#losses [data-loss="+loss+"]", "−"+strconv.Itoa(trials))
		wantText(t, v.follow(overview, "#losses [data-loss="+loss+"] a"), "#total", strconv.Itoa(trials)+" trial")
	}
	wantText(t, overview, "#losses .kept b", strconv.Itoa(left), "#next li:first-child", "book.minutes", "#next .command", "eval tune courts --model small --out tuned --policy feedback",
		".stack .wrong[data-outcome=valid]", "3 trials: valid, not right", ".stack .right[data-outcome=valid]", "1 trial: valid, right")

	for _, address := range []string{"/", "/tools", "/tool?tool=book", "/field?tool=book&field=minutes"} {
		wantText(t, v.page(address), "#misses [data-field=minutes] .expected", "30", "#misses [data-field=minutes] .actual", "3000")
	}
	wantText(t, v.page("/field?tool=book&field=minutes"), "#suggestion", "not yet tested", "#suggestion ins", "30", "#suggestion .command", "eval tune")
	tools := v.page("/tools?rate=correction_success")
	wantText(t, tools, "#top-tools tr:first-child [href^='/tool?']", "book", "#confusions tbody", "bookcancel1",
		"#top-fields [data-field=minutes] .wrong", "2", "#top-fields [data-field=minutes] .failed", "2")
	wantText(t, v.follow(tools, "#heat .tool th a"), "#heat h2", "Correction success")
	wantText(t, v.page("/tools"), "#heat h2", "Right", "#heat [data-field=minutes] td", "2/4")
}

func TestRecordedFailuresCountWhereAQuestionIsExpected(t *testing.T) {
	cases := gatetest.Cases(12, gatetest.Asks)
	for i := range cases {
		cases[i].Recorded = `{"minutes": "half"}`
	}
	st, _ := gatetest.Night{Cases: cases, Script: func(int, record.TrialKey) string { return "For how many minutes?" }}.Store(t)
	v := visit(t, st)
	page := v.page("/")
	wantText(t, page, "#top-fields [data-field=minutes] .failed", "12")
	wantText(t, v.follow(page, "#top-fields .failed a"), "#total", "12 calls in 12 trials")
	if field := v.page("/field?tool=book&field=minutes"); field.Find("#kinds td.number a").Length() > 0 {
		t.Error("a count of 0 is a link")
	}
}

func TestAFieldShowsTheEditThatTuningProved(t *testing.T) {
	edit := record.Edit{Kind: record.EditDescription, Tool: "book", Field: "minutes", After: "In minutes, not seconds.", Why: "It was 60 times too large."}
	st, _ := gatetest.Night{
		Run: record.Run{Label: tunedLabel, Edits: []record.Edit{edit}, Proved: true}, Cases: gatetest.Cases(2, gatetest.Expects),
	}.Store(t)
	v := visit(t, st)
	wantText(t, v.page("/field?tool=book&field=minutes"), "#suggestion .good", "proved", "#suggestion ins", edit.After, "#suggestion", edit.Why)
	if v.page("/field?tool=book&field=court").Find("#suggestion").Length() > 0 {
		t.Error("a field without misses has a suggestion")
	}
}
