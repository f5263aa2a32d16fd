package web

import (
	"cmp"
	"errors"
	"math"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/production/capture"
	"toolmend/internal/production/inbox"
	"toolmend/internal/store"
)

const (
	groupPath     = inboxPath + "/group"
	shownCaptures = 20
)

// The kinds of case that a capture can become.
const (
	asReplay = "replay"
	asPrompt = "prompt"
)

// groupPage is a group with one of its captures open.
type groupPage struct {
	group coveredGroup
	suite *inbox.Suite
	// from is the query of the inbox that led here.
	from params
	// captures are those that from selects. kept has all of the group's.
	captures, kept []store.CaptureRow
	capture        *capture.Capture

	// cases holds the capture as each kind of case that it can become. If there is none, caseErr says why.
	cases   map[string]*dataset.Case
	caseErr error
	as      string
	// pinned is the capture's must_pass case, if the suite has one.
	pinned *dataset.Case
	// form is as it was sent, or else shows the pinned expectation or a draft. formErr is why it cannot be read.
	form    expectationForm
	formErr error
	try     tryForm

	// saved means that the pinned case has just been written.
	saved      bool
	runCommand string
	// problem is why the last action failed.
	problem error
}

func (s *site) withGroup(handle func(echo.Context, *groupPage) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		values, err := c.FormParams()
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return err
		} else if err != nil {
			return badRequest("the form cannot be read: %v", err)
		}
		page, err := s.loadGroup(c, params(values))
		if err != nil {
			return err
		}
		if c.Request().Method == http.MethodPost && page.chosenCase() == nil {
			return s.showProblem(c, page, http.StatusConflict, cmp.Or(page.caseErr, errors.New("as must be replay or prompt")))
		}
		return handle(c, page)
	}
}

func (s *site) loadGroup(c echo.Context, values params) (*groupPage, error) {
	ctx := c.Request().Context()
	page := &groupPage{suite: inbox.ReadSuite(s.SuiteDir), from: inboxQuery(values.get("from"))}
	filter, err := captureFilter(page.from)
	if err != nil {
		return nil, err
	}
	group, err := s.Store.CaptureGroup(ctx, values.get("id"))
	if err != nil {
		return nil, err
	}
	if page.group, err = s.covered(ctx, group, page.suite); err != nil {
		return nil, err
	}
	if page.kept, err = s.Store.GroupCaptures(ctx, group, store.CaptureFilter{}, math.MaxInt); err != nil {
		return nil, err
	}
	if page.captures, err = s.Store.GroupCaptures(ctx, group, filter, shownCaptures); err != nil {
		return nil, err
	}
	if page.capture, err = s.Store.Capture(ctx, group.ID, cmp.Or(values.get("capture"), page.mostUseful())); err != nil {
		return nil, err
	}
	page.makeCases(values)
	page.try = newTryForm(s.Config, values, page.capture.First().Model)
	page.saved = page.pinned != nil && page.pinned.ID == values.get("promoted")
	page.runCommand = s.commands().eval("run", s.SuiteDir, "--model", cmp.Or(page.try.model, "MODEL"), "--policy", page.try.policy)
	return page, nil
}

// inboxQuery reads the query of the inbox from the one value in which it travels.
func inboxQuery(encoded string) params {
	query, _ := url.ParseQuery(encoded) // What cannot be read is left out.
	return params(query).only(append([]string{"show", "page"}, inboxFilterKeys...)...)
}

// captureOf finds the key of the capture that a case was made from, or "".
func (p *groupPage) captureOf(c *dataset.Case) string {
	for _, row := range p.kept {
		if strings.Contains(c.ID, "-"+row.Key[:capture.KeyInID]) {
			return row.Key
		}
	}
	return ""
}

// mostUseful picks the capture of the worst pinned case, or else the newest
// that shows a correction, or else the newest that can be a case.
func (p *groupPage) mostUseful() string {
	for _, cover := range p.group.covers {
		key := p.captureOf(cover.Case)
		if cover.MustPass && key != "" && (len(p.from.only(inboxFilterKeys...)) == 0 ||
			slices.ContainsFunc(p.captures, func(row store.CaptureRow) bool { return row.Key == key })) {
			return key
		}
	}
	rank := func(row store.CaptureRow) int {
		switch {
		case row.Altered:
			return 0
		case row.Outcome.Corrected():
			return 2
		}
		return 1
	}
	rows := p.captures
	if len(rows) == 0 {
		rows = p.kept
	}
	return slices.MaxFunc(rows, func(a, b store.CaptureRow) int { return rank(a) - rank(b) }).Key
}

func (p *groupPage) makeCases(values params) {
	first := p.capture.First()
	p.cases = map[string]*dataset.Case{}
	for kind, build := range map[string]func() (*dataset.Case, error){asReplay: p.capture.Case, asPrompt: p.capture.PromptCase} {
		if made, err := build(); err == nil {
			p.cases[kind] = made
		} else if kind == asReplay {
			p.caseErr = err
		}
	}
	// The replay of a valid call passes with no model, so it could never be made right.
	if p.as = asReplay; p.cases[asPrompt] != nil && (!first.Failed() || p.cases[asReplay] == nil) {
		p.as = asPrompt
	}
	p.as = cmp.Or(values.get("as"), p.as)
	for _, cover := range p.group.covers {
		if cover.MustPass && p.captureOf(cover.Case) == first.Key && (p.pinned == nil || cover.ID == values.get("case")) {
			p.pinned = cover.Case
		}
	}
	if p.chosenCase() == nil {
		return
	}
	expect, draft := inbox.Draft(p.capture, cmp.Or(p.cases[asPrompt], p.chosenCase()))
	if p.pinned != nil {
		expect = *p.pinned.Expect
	}
	p.form, p.formErr = formOf(expect, draft).sent(values)
}

// chosenCase is the one that the form is about, or nil.
func (p *groupPage) chosenCase() *dataset.Case { return cmp.Or(p.pinned, p.cases[p.as]) }

// address is that of one of the page's paths, for the open capture.
func (p *groupPage) address(path string, pairs ...string) string {
	query := params{}.with("id", p.group.ID, "capture", p.capture.First().Key, "from", url.Values(p.from).Encode())
	if p.pinned != nil {
		query = query.with("case", p.pinned.ID)
	}
	return query.at(path, pairs...)
}

// coverAddress opens a pinned case beside its capture. It is "" once that has been removed.
func (p *groupPage) coverAddress(cover inbox.Cover) string {
	if key := p.captureOf(cover.Case); key != "" && cover.MustPass {
		return p.address(groupPath, "capture", key, "case", cover.ID)
	}
	return ""
}

func kindOfCase(c *dataset.Case) string {
	if c.IsReplay() {
		return asReplay
	}
	return asPrompt
}

func (s *site) showGroup(c echo.Context, page *groupPage) error {
	return s.showProblem(c, page, http.StatusOK, nil)
}

// showProblem shows the page again with what was typed, and what is wrong with it.
func (s *site) showProblem(c echo.Context, page *groupPage, status int, problem error) error {
	page.problem = problem
	return s.page(c, frame{Title: page.title(), Section: inboxPath, Status: status}, groupView(page))
}

func (p *groupPage) title() string {
	if p.group.OfDoubts {
		return "Doubt"
	}
	return "Failure"
}

// backToGroup answers a reload or a bookmark of an address that a form was sent to.
func backToGroup(c echo.Context) error {
	query := queryOf(c).only("id", "capture", "case", "from")
	if query.get("id") == "" {
		return c.Redirect(http.StatusSeeOther, inboxPath)
	}
	return c.Redirect(http.StatusSeeOther, query.at(groupPath))
}

// pin is the chosen case with the form's expectation: as it is written, and as the suite runs it.
func (p *groupPage) pin() (written, run *dataset.Case, err error) {
	expect, err := p.form.expect()
	if err = cmp.Or(p.formErr, err); err != nil {
		return nil, nil, err
	}
	return p.suite.Pin(p.chosenCase(), expect)
}

func (s *site) promoteCapture(c echo.Context, page *groupPage) error {
	if s.SuiteDir == "" {
		return s.showProblem(c, page, http.StatusConflict, errors.New("there is no suite to promote to: start the server with --suite FOLDER"))
	}
	written, _, err := page.pin()
	switch {
	case err != nil:
		return s.showProblem(c, page, http.StatusBadRequest, err)
	case page.pinned == nil:
		err = page.suite.Promote(written)
	case c.FormValue("case") != page.pinned.ID:
		// The form was filled in before the case was pinned.
		err = inbox.ErrPinned
	default:
		err = page.suite.Correct(written)
	}
	if err != nil {
		return s.showProblem(c, page, http.StatusConflict, err)
	}
	return c.Redirect(http.StatusSeeOther, page.address(groupPath, "case", written.ID, "promoted", written.ID))
}

func (s *site) downloadCapture(c echo.Context, page *groupPage) error {
	written, _, err := page.pin()
	if err != nil {
		return s.showProblem(c, page, http.StatusBadRequest, err)
	}
	c.Response().Header().Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": written.ID + ".jsonl"}))
	return c.Blob(http.StatusOK, "application/jsonl; charset=utf-8", []byte(jsonval.Encode(written)+"\n"))
}
