package web

import (
	"context"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"toolmend/internal/production/inbox"
	"toolmend/internal/store"
)

const (
	inboxPath     = "/inbox"
	groupsPerPage = 50
)

type inboxPage struct {
	query                  params
	groups                 []coveredGroup
	steps, open, dismissed int
	first, next            string
	suiteFault             error
	hasSuite               bool
	address                string
}

// coveredGroup is a group with the cases that cover it.
type coveredGroup struct {
	store.CaptureGroup
	covers []inbox.Cover
	// standings are those of the first cover, in the latest run that tried it.
	standings []store.CaseStanding
}

func (s *site) covered(ctx context.Context, group store.CaptureGroup, coverage map[string][]inbox.Cover) (coveredGroup, error) {
	covered := coveredGroup{CaptureGroup: group, covers: coverage[group.Name]}
	var err error
	if len(covered.covers) > 0 {
		covered.standings, err = s.Inbox.Standings(ctx, covered.covers[0])
	}
	return covered, err
}

func (s *site) inboxList(c echo.Context) error {
	ctx, query := c.Request().Context(), params(c.QueryParams()).only(append([]string{"show", "page"}, inboxFilterKeys...)...)
	show, err := oneOf(query, "show", []string{"dismissed"})
	if err != nil {
		return err
	}
	number, err := query.number("page", 1, 1_000_000)
	if err != nil {
		return err
	}
	groups, err := s.selectedGroups(c)
	if err != nil {
		return err
	}
	page := inboxPage{query: query.with("page", ""), hasSuite: s.SuiteDir != "", address: ownAddress(c)}
	var listed []store.CaptureGroup
	for _, group := range groups {
		page.steps += group.Seen
		if group.Dismissed {
			page.dismissed++
		} else {
			page.open++
		}
		if group.Dismissed == (show != "") {
			listed = append(listed, group)
		}
	}
	if listed = listed[min(len(listed), (number-1)*groupsPerPage):]; len(listed) > groupsPerPage {
		listed, page.next = listed[:groupsPerPage], query.with("page", strconv.Itoa(number+1)).at(inboxPath)
	}
	if number > 1 {
		page.first = page.query.at(inboxPath)
	}
	coverage, fault := inbox.Coverage(s.SuiteDir)
	page.suiteFault = fault
	for _, group := range listed {
		covered, err := s.covered(ctx, group, coverage)
		if err != nil {
			return err
		}
		page.groups = append(page.groups, covered)
	}
	return s.page(c, frame{Title: "Inbox", Section: inboxPath}, inboxView(page))
}

func (s *site) selectedGroups(c echo.Context) ([]store.CaptureGroup, error) {
	filter, err := captureFilter(params(c.QueryParams()))
	if err != nil {
		return nil, err
	}
	return s.Store.CaptureGroups(c.Request().Context(), filter)
}

func (s *site) inboxJSON(c echo.Context) error {
	groups, err := s.selectedGroups(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, struct {
		Groups []store.CaptureGroup `json:"groups"`
	}{append([]store.CaptureGroup{}, groups...)})
}

func (s *site) dismissGroup(c echo.Context) error {
	if err := s.Store.DismissGroup(c.Request().Context(), c.FormValue("id"), c.FormValue("restore") == ""); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, inboxPath)
}

func groupAddress(id, key string) string {
	return params{}.with("id", id, "capture", key).at(groupPath)
}

func standingAddress(standing store.CaseStanding, caseID string) string {
	return params{}.with("run", standing.Run, "suite", standing.Suite, "case", caseID, "model", standing.Model, "policy", standing.Policy).at("/trials")
}
