package web

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolmend/internal/browsertest"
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
