package web

import (
	"context"
	"net/http"
	"net/url"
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
	// from is the whole query, which a group's page keeps for the way back.
	from string
}

// coveredGroup is a group with the cases that cover it, the worst first.
type coveredGroup struct {
	store.CaptureGroup
	covers []inbox.Cover
}

func (s *site) covered(ctx context.Context, group store.CaptureGroup, suite *inbox.Suite) (coveredGroup, error) {
	covers, err := s.Inbox.Covers(ctx, suite, group.Name)
	return coveredGroup{group, covers}, err
}

func (s *site) inboxList(c echo.Context) error {
	ctx, query := c.Request().Context(), inboxQuery(c.QueryString())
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
	page := inboxPage{query: query.with("page", ""), from: url.Values(query).Encode(), hasSuite: s.SuiteDir != "", address: ownAddress(c)}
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
	suite := inbox.ReadSuite(s.SuiteDir)
	page.suiteFault = suite.Fault
	for _, group := range listed {
		covered, err := s.covered(ctx, group, suite)
		if err != nil {
			return err
		}
		page.groups = append(page.groups, covered)
	}
	return s.page(c, frame{Title: "Inbox", Section: inboxPath}, inboxView(page))
}

func (s *site) selectedGroups(c echo.Context) ([]store.CaptureGroup, error) {
	filter, err := captureFilter(queryOf(c))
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
	return c.Redirect(http.StatusSeeOther, inboxQuery(c.FormValue("from")).at(inboxPath))
}

func groupAddress(id, from string) string {
	return params{}.with("id", id, "from", from).at(groupPath)
}

func standingAddress(standing store.CaseStanding, caseID string) string {
	return params{}.with("run", standing.Run, "suite", standing.Suite, "case", caseID, "model", standing.Model, "policy", standing.Policy).at("/trials")
}
