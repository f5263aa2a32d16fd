package web

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"toolmend/internal/backend"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/production/capture"
	"toolmend/internal/production/inbox"
	"toolmend/internal/store"
)

const (
	groupPath     = inboxPath + "/group"
	shownCaptures = 20
)

// groupPage is a group with one of its captures open.
type groupPage struct {
	group    coveredGroup
	captures []store.CaptureRow
	capture  *capture.Capture
	// replay is nil where the capture is held back, and heldBack then says why.
	replay   *dataset.Case
	heldBack error
	form     expectationForm

	suiteDir         string
	suiteFault       error
	models, policies []string
	// promoted is the id of the case that has just been added.
	promoted string
	// problem is why the last action failed.
	problem error
	trial   *triedCapture
}

type triedCapture struct {
	model, policy string
	transcript    loop.Transcript
	grade         grade.Grade
	reason        string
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
		if c.Request().Method == http.MethodPost && page.replay == nil {
			return s.refuse(c, page, http.StatusConflict, page.heldBack)
		}
		return handle(c, page)
	}
}

func (s *site) loadGroup(c echo.Context, values params) (*groupPage, error) {
	ctx := c.Request().Context()
	group, err := s.Store.CaptureGroup(ctx, values.get("id"))
	if err != nil {
		return nil, err
	}
	page := &groupPage{suiteDir: s.SuiteDir, models: configuredModels(s.Config), policies: s.Config.PolicyNames()}
	coverage, fault := inbox.Coverage(s.SuiteDir)
	if page.group, err = s.covered(ctx, group, coverage); err != nil {
		return nil, err
	}
	if page.captures, err = s.Store.GroupCaptures(ctx, group, store.CaptureFilter{}, shownCaptures); err != nil {
		return nil, err
	}
	if page.capture, err = s.Store.Capture(ctx, group.ID, cmp.Or(values.get("capture"), mostUseful(page.captures))); err != nil {
		return nil, err
	}
	if page.replay, page.heldBack = page.capture.Case(); page.heldBack != nil {
		page.replay = nil
	} else {
		page.form = readExpectationForm(values, page.replay)
	}
	page.form.model = cmp.Or(values.get("model"), page.capture.First().Model)
	page.form.policy = cmp.Or(values.get("policy"), config.DefaultPolicy)
	page.suiteFault = fault
	if slices.ContainsFunc(page.group.covers, func(cover inbox.Cover) bool { return cover.ID == values.get("promoted") }) {
		page.promoted = values.get("promoted")
	}
	return page, nil
}

// mostUseful picks the newest capture that shows a correction, or else the newest that can be a case.
func mostUseful(rows []store.CaptureRow) string {
	best, bestRank := "", -1
	for _, row := range rows {
		rank := 0
		if !row.Altered {
			if rank++; row.Outcome.Corrected() {
				rank++
			}
		}
		if rank > bestRank {
			best, bestRank = row.Key, rank
		}
	}
	return best
}

// configuredModels are the only ones that a request may have the server call.
func configuredModels(file config.File) []string {
	names := slices.AppendSeq(slices.Clone(file.Defaults.Models), maps.Keys(file.Models))
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *site) showGroup(c echo.Context, page *groupPage) error {
	return s.page(c, frame{Title: "Failure", Section: inboxPath}, groupView(page))
}

// refuse shows the page again with what was typed, and why it will not do.
func (s *site) refuse(c echo.Context, page *groupPage, status int, problem error) error {
	page.problem = problem
	return s.page(c, frame{Title: "Failure", Section: inboxPath, Status: status}, groupView(page))
}

// pinned is the capture's case with the expectation of the form.
func (p *groupPage) pinned() (*dataset.Case, error) {
	expect, err := p.form.expect()
	if err != nil {
		return nil, err
	}
	pinned := *p.replay
	return &pinned, inbox.Pin(&pinned, expect)
}

func (s *site) promoteCapture(c echo.Context, page *groupPage) error {
	if s.SuiteDir == "" {
		return s.refuse(c, page, http.StatusConflict, errors.New("there is no suite to promote to: start the server with --suite FOLDER"))
	}
	pinned, err := page.pinned()
	if err != nil {
		return s.refuse(c, page, http.StatusBadRequest, err)
	}
	if err := inbox.Promote(s.SuiteDir, pinned); err != nil {
		return s.refuse(c, page, http.StatusConflict, err)
	}
	return c.Redirect(http.StatusSeeOther, params{}.with("id", page.group.ID, "capture", page.capture.First().Key, "promoted", pinned.ID).at(groupPath))
}

func (s *site) downloadCapture(c echo.Context, page *groupPage) error {
	pinned, err := page.pinned()
	if err != nil {
		return s.refuse(c, page, http.StatusBadRequest, err)
	}
	c.Response().Header().Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": pinned.ID + ".jsonl"}))
	return c.Blob(http.StatusOK, "application/jsonl; charset=utf-8", []byte(jsonval.Encode(pinned)+"\n"))
}

func (s *site) tryCapture(c echo.Context, page *groupPage) error {
	model, policy := page.form.model, page.form.policy
	if !slices.Contains(page.models, model) || !slices.Contains(page.policies, policy) {
		return s.refuse(c, page, http.StatusBadRequest, errors.New("choose a model and a policy that toolmend.yaml configures"))
	}
	pinned, err := page.pinned()
	if err != nil {
		return s.refuse(c, page, http.StatusBadRequest, err)
	}
	ctx := c.Request().Context()
	settings, err := s.Config.Policy(policy)
	if err != nil {
		return err
	}
	healing, err := loop.New(settings, model, pinned.Tools, backend.Connector(ctx, s.Config, backend.Connection{}))
	if err != nil {
		return s.refuse(c, page, http.StatusBadGateway, fmt.Errorf("%s cannot be used: %w", model, err))
	}
	conversation, recorded := pinned.Split()
	page.trial = &triedCapture{model: model, policy: policy, transcript: healing.Run(ctx, conversation, recorded)}
	page.trial.grade, page.trial.reason = grade.Trial(pinned, page.trial.transcript)
	return s.showGroup(c, page)
}
