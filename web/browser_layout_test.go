package web

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolmend/internal/browsertest"
	"toolmend/internal/gate/gatetest"
	"toolmend/internal/record"
)

var (
	screenshots = flag.String("screenshots", "", "save a picture of every page, theme and width in this `folder`")
	dashboard   = flag.String("dashboard", "", "tour the server at this `URL`, in place of synthetic data")
)

// tour reaches each page by its address, or by a link on the page before.
var tour = []struct{ name, step string }{
	{"overview", "/"},
	{"field", "#top-fields tr:not([data-field='']) th a"},
	{"tool", ".crumbs a:last-child"},
	{"trials", "/trials?run=all&outcome=healed"},
	{"trial", "#trials a.trial"},
	{"case", "#side-by-side"},
	{"model", "/model"},
	{"tools", "/tools"},
	{"runs", "/runs"},
	{"run", "#runs a.trial"},
	{"compare", "/compare"},
	{"compare-rows", "/compare?by=rows"},
	{"production", "/production"},
	{"inbox", "/inbox"},
}

func TestBrowserEveryPageFitsEveryScreen(t *testing.T) {
	b, root := browsertest.Start(t), *dashboard
	if root == "" {
		root = serve(t, filled(t))
	}
	if *screenshots != "" {
		if err := os.MkdirAll(*screenshots, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, page := range tour {
		if strings.HasPrefix(page.step, "/") {
			b.Open(root + page.step)
		} else {
			b.Open(browsertest.Eval[string](b, "document.querySelector(`"+page.step+"`).href"))
		}
		for _, screen := range []struct {
			name, scheme  string
			width, height int64
		}{{"phone", "light", 390, 844}, {"dark", "dark", 1280, 800}, {"light", "light", 1440, 900}} {
			b.Emulate(screen.width, screen.height, screen.scheme)
			// Charts follow the size of the window a frame later.
			b.Until("document.documentElement.scrollWidth <= innerWidth")
			if *screenshots != "" {
				b.Screenshot(filepath.Join(*screenshots, page.name+"-"+screen.name+".png"), true)
			}
		}
	}
}

func TestBrowserKeepsEveryModelOfAHeatMapInView(t *testing.T) {
	const stem = "hf.co/unsloth/Qwen3-Coder-30B-A3B-Instruct-1M-with-a-very-long-name-indeed-GGUF:"
	st, _ := gatetest.Night{
		Run:    record.Run{Models: gatetest.Models(stem+"Q4_K_M", stem+"Q8_0")},
		Cases:  gatetest.Cases(2, gatetest.Expects),
		Script: func(int, record.TrialKey) string { return `book {"` + strings.Repeat("k", 300) + `": 1}` },
	}.Store(t)
	b := browsertest.Start(t)
	b.Open(serve(t, st) + "/tools?rate=first_attempt_validity")
	b.WaitText(".heat th:last-child .model", "GGUF:Q8_0")
	for _, width := range []int64{1280, 390} {
		b.Emulate(width, 800, "light")
		if hidden := browsertest.Eval[int](b, `(e => e.scrollWidth - e.clientWidth)(document.querySelector("#heat .scroll"))`); hidden > 0 {
			t.Errorf("%d px of the map are out of view at %d px", hidden, width)
		}
	}
}
