package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"toolmend/internal/browsertest"
	"toolmend/internal/store/storetest"
)

func TestBrowserFiltersTellTheTruth(t *testing.T) {
	st, size := emptyStore(t), storetest.Size{Tools: 2, Policies: 2}
	cases, err := storetest.Cases(size)
	must(t, err)
	first := storetest.NewRun(size, 0)
	must(t, st.CreateRun(t.Context(), first, storetest.Stream(cases)))
	must(t, st.AddTrials(t.Context(), first.ID, storetest.Trials(first, cases[:10])))
	var offline atomic.Bool
	site := New(Options{Store: st})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if offline.Load() {
			panic(http.ErrAbortHandler)
		}
		site.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b := browsertest.Start(t)
	b.Tolerate("net::ERR")
	b.Tolerate("htmx:")

	// The list stays with its run, and a reload in place waits for text that is half typed.
	b.Open(server.URL + "/trials")
	b.Until(`location.search === "?run=night-001"`)
	browsertest.Eval[string](b, `document.querySelector("#filter-q").value = "parc"`)
	must(t, st.AddTrials(t.Context(), first.ID, storetest.Trials(first, cases[10:])))
	must(t, st.Heartbeat(t.Context(), first.ID))
	must(t, storetest.Save(t.Context(), st, storetest.NewRun(size, 1), cases[:5]))
	browsertest.Eval[bool](b, `!document.addEventListener("htmx:configRequest", (event) => (window.held ??= event.defaultPrevented))`)
	b.Until(`window.held && document.querySelector("#filter-q").value === "parc"`)
	browsertest.Eval[string](b, `document.querySelector("#filter-q").value = ""`)
	b.WaitText("#total", "40 trials")

	b.Open(server.URL + "/trials?tool=book_call_00&field=minutes")
	b.Set("#filter-tool", "book_call_01")
	b.Until(`location.search.includes("book_call_01") && !location.search.includes("field")`)

	offline.Store(true)
	b.Set("#filter-policy", "none")
	b.Until(`!document.querySelector("#offline").hidden && document.querySelector("#filter-policy").value === ""`)
}

func TestBrowserShowsATrendsTooltipAtATap(t *testing.T) {
	b := browsertest.Start(t)
	b.Emulate(390, 844, "light")
	b.Open(serve(t, awkwardStore(t)))
	b.Wait(".marks a[href^='/compare']")
	at := browsertest.Eval[[2]float64](b, `(e => { e.scrollIntoView({block: "center"}); const r = e.getBoundingClientRect();
		return [r.right - 20, r.y + 50] })(document.querySelector(".u-over"))`)
	tap := chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		for _, event := range []input.DispatchTouchEventParams{
			{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: at[0], Y: at[1]}}},
			{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
		} {
			if _, err := chromedp.Call(ctx, input.DispatchTouchEvent, event); err != nil {
				return err
			}
		}
		return nil
	})
	browsertest.Run(b, "tapping", tap)
	// A click that opens a run does so after 300 ms.
	browsertest.Eval[bool](b, `!!setTimeout(() => (window.stayed = true), 700)`)
	b.Until(`window.stayed && !document.querySelector(".tip").hidden`)
	browsertest.Run(b, "tapping again", tap)
	b.Until(`location.search.includes("run=")`)
}
