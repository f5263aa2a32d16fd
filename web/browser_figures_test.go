package web

import (
	_ "embed" // For the script.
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

var everyPage = flag.Bool("every-page", false, "follow the figures of the pages of every run and policy in the demo, which takes minutes")

// By default it opens each run's overview, and every page about the policy that the demo says to ship.
func TestBrowserFollowsEveryLinkedFigureOfTheDemo(t *testing.T) {
	b, st := browsertest.Start(t), emptyStore(t)
	must(t, demo.Load(t.Context(), st))
	server := httptest.NewServer(New(Options{Store: st, Demo: true}))
	t.Cleanup(server.Close)

	runs, err := st.Runs(t.Context(), store.RunQuery{})
	must(t, err)
	b.Open(server.URL)
	shipped := browsertest.Eval[map[string]string](b, `Object.fromEntries(new URL(document.querySelector("#right").href).searchParams)`)
	home, err := st.FindRun(t.Context(), shipped["run"])
	must(t, err)
	starts := []string{"/runs", "/tools", "/compare"}
	for _, run := range runs {
		starts = append(starts, params{}.at("/", "run", run.ID))
		if run.Done > home.Done {
			t.Errorf("the demo opens on %s, though %s is fuller", home.ID, run.ID)
		}
	}
	only := map[string]string{"run": home.ID, "policy": shipped["policy"]}
	if *everyPage {
		clear(only)
		for _, run := range runs {
			starts = append(starts, params{}.at("/tools", "run", run.ID), params{}.at("/compare", "run", run.ID))
		}
	}
	browsertest.Eval[bool](b, "("+strings.TrimSuffix(followFigures, ";\n")+")("+jsonval.Encode(starts)+", "+jsonval.Encode(only)+")")
	b.UntilDone("window.outcome")

	outcome := browsertest.Eval[struct {
		Faults   []string
		Followed map[string]int
	}](b, "window.outcome")
	for _, fault := range outcome.Faults[:min(len(outcome.Faults), 20)] {
		t.Error(fault)
	}
	t.Logf("%d figures, %d faults", outcome.Followed["run"], len(outcome.Faults))
	for _, filter := range []string{"rate", "outcome", "loss", "miss", "kind", "line", "sent", "became", "paired", "field"} {
		if outcome.Followed[filter] == 0 {
			t.Errorf("no figure has the filter %s", filter)
		}
	}
}
