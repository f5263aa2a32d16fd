package web

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"toolmend/internal/jsonval"
	"toolmend/internal/program"
)

// frame is what the layout needs to know of a page.
type frame struct {
	Title string
	// Section is the path of the navigation entry that the page belongs to.
	Section string
	// Status is 200 when zero.
	Status int
	// NavQuery is added to the navigation's links to pages about one run.
	NavQuery params
	// Refresh, if set, is how often the page looks for a change. State names
	// what it shows: while that stays the same, the page is left alone.
	Refresh time.Duration
	State   string
	// Address, if set, takes the place of the request's, in the browser and in its polls.
	Address string
}

// stateHeader tells the server which state a polling page already shows.
const stateHeader = "X-Toolmend-State"

func (f frame) stateHash() string { return jsonval.Hash([]byte(program.Version() + f.State)) }

func (f frame) pollTrigger() string { return fmt.Sprintf("every %dms", f.Refresh.Milliseconds()) }

func (f frame) pollHeaders() string { return fmt.Sprintf("{%q:%q}", stateHeader, f.stateHash()) }

type navEntry struct {
	path, label string
	aboutRun    bool
}

var navigation = []navEntry{
	{"/", "Overview", true},
	{"/model", "Models", true},
	{"/tools", "Tools", true},
	{"/trials", "Trials", true},
	{"/runs", "Runs", false},
	{"/compare", "Compare", true},
	{"/production", "Production", false},
	{"/inbox", "Inbox", false},
}

func (n navEntry) address(f frame) string {
	if n.aboutRun {
		return f.NavQuery.at(n.path)
	}
	return n.path
}

// upToDate reports whether the request is a poll from a page that is up to date.
func (f frame) upToDate(c echo.Context) bool {
	return f.Refresh > 0 && c.Request().Header.Get(stateHeader) == f.stateHash()
}

// page sends content within the layout.
func (s *site) page(c echo.Context, f frame, content templ.Component) error {
	if f.upToDate(c) {
		c.Response().Header().Set("Cache-Control", "no-store")
		return c.NoContent(http.StatusNoContent)
	}
	return render(c, cmp.Or(f.Status, http.StatusOK), s.layout(f, cmp.Or(f.Address, c.Request().URL.RequestURI()), content))
}

// render draws the whole page before it sends any, so that a failure leaves no half page.
func render(c echo.Context, status int, body templ.Component) error {
	page := templ.GetBuffer()
	defer templ.ReleaseBuffer(page)
	if err := body.Render(c.Request().Context(), page); err != nil {
		return err
	}
	return c.HTMLBlob(status, page.Bytes())
}
