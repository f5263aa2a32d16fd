package web

import (
	_ "embed"
	"flag"
	"net/http/httptest"
	"strings"
	"testing"

	"toolmend/internal/browsertest"
	"toolmend/internal/demo"
	"toolmend/internal/jsonval"
	"toolmend/internal/store"
)

//go:embed testdata/figures.js
var followFigures string

var everyRun = flag.Bool("every-run", false, "follow the figures of all the demo's runs, not only of the one that it opens on")

func TestBrowserFollowsEveryLinkedFigureOfTheDemo(t *testing.T) {
	b, st := browsertest.Start(t), emptyStore(t)
	must(t, demo.Load(t.Context(), st))
	server := httptest.NewServer(New(Options{Store: st, Demo: true}))
	t.Cleanup(server.Close)

	runs, err := st.Runs(t.Context(), store.RunQuery{})
	must(t, err)
	b.Open(server.URL)
	opened := browsertest.Eval[string](b, `new URL(document.querySelector("#right").href).searchParams.get("run")`)
	home, err := st.FindRun(t.Context(), opened)
	must(t, err)
	for _, run := range runs {
		if run.Done > home.Done {
			t.Errorf("the demo opens on %s, though %s is fuller", home.ID, run.ID)
		}
	}
	starts := []string{"/runs"}
	for _, path := range []string{"/", "/tools", "/run", "/compare"} {
		starts = append(starts, params{}.at(path, "run", opened))
	}
	browsertest.Eval[bool](b, "("+strings.TrimSuffix(followFigures, ";\n")+")("+jsonval.Encode(starts)+", "+jsonval.Encode(*everyRun)+")")
	b.UntilDone("window.outcome")

	outcome := browsertest.Eval[struct {
		Faults   []string
		Followed map[string]int
	}](b, "window.outcome")
	for _, fault := range outcome.Faults[:min(len(outcome.Faults), 20)] {
		t.Error(fault)
	}
	t.Logf("%d figures, %d faults", outcome.Followed["run"], len(outcome.Faults))
	for _, filter := range []string{"rate", "outcome", "loss", "miss", "kind", "line", "sent", "became", "paired", "retry", "field"} {
		if outcome.Followed[filter] == 0 {
			t.Errorf("no figure has the filter %s", filter)
		}
	}
}
