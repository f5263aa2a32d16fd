package web

import (
	"encoding/json"
	"slices"
	"testing"

	"toolmend/internal/contract"
	"toolmend/internal/record"
	"toolmend/internal/store/storetest"
)

// marks gives each run of a page's trend as its id and its marks.
func (v visitor) marks(address string) (marks []string) {
	v.t.Helper()
	var chart trend
	must(v.t, json.Unmarshal([]byte(v.page(address).Find("[data-trend]").AttrOr("data-trend", "{}")), &chart))
	for _, run := range chart.Runs {
		marks = append(marks, run.ID+run.Mark)
	}
	return marks
}

func TestATrendFollowsRunsLikeTheOneShown(t *testing.T) {
	st, size := emptyStore(t), storetest.Size{}
	cases, err := storetest.Cases(size)
	must(t, err)
	for night, change := range []func(*record.Run){
		func(*record.Run) {},
		func(run *record.Run) { run.Cases, run.CasesHash, run.Selection.Tags = 5, "tagged", []string{"mail"} },
		func(run *record.Run) { run.Models[0].Name = "another" },
		func(*record.Run) {},
		func(run *record.Run) { run.CasesHash = "edited" },
	} {
		run := storetest.NewRun(size, night)
		change(&run)
		must(t, storetest.Save(t.Context(), st, run, cases[:run.Cases]))
	}
	v := visit(t, st)
	if got := v.marks("/"); !slices.Equal(got, []string{"night-001", "night-004", "night-005C"}) {
		t.Errorf("the trend has %q", got)
	}
	wantText(t, v.page("/?run=night-002"), "#trend", "No other run is like this one", "#filter-run [selected]", "5 cases")
	wantText(t, v.follow(v.page("/"), "#trend-changes a"), "#filter-base [selected]", "4 Jan")
}

func TestAToolsTrendMarksOnlyItsOwnSchema(t *testing.T) {
	st, size := emptyStore(t), storetest.Size{Tools: 2}
	cases, err := storetest.Cases(size)
	must(t, err)
	must(t, storetest.Save(t.Context(), st, storetest.NewRun(size, 0), cases))
	specs := slices.Clone(cases[0].Tools.Specs())
	specs[1].Description = "Book a call, in minutes."
	edited, err := contract.Compile(specs)
	must(t, err)
	for _, c := range cases {
		c.Tools = edited
	}
	run := storetest.NewRun(size, 1)
	run.ToolsHash = "edited"
	must(t, storetest.Save(t.Context(), st, run, cases))

	v := visit(t, st)
	for tool, want := range []string{"night-002", "night-002S"} {
		if got := v.marks("/tool?tool=" + storetest.ToolName(tool)); len(got) != 2 || got[1] != want {
			t.Errorf("the trend of tool %d has %q", tool, got)
		}
	}
}
