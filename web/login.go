package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"toolmend/web/guard"
)

const (
	healthPath = "/healthz"
	loginPath  = "/login"
)

// authorize applies the guard. A browser that lacks the token gets the login page.
func (s *site) authorize(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request := c.Request()
		if request.URL.Path == healthPath {
			return next(c)
		}
		err := s.Guard.Check(request)
		locked := errors.Is(err, guard.ErrToken)
		if err == nil || locked && neededToLogIn(request.URL.Path) {
			return next(c)
		}
		if locked {
			c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
			if wantsPage(c) {
				back := "/"
				if request.Method == http.MethodGet {
					back = request.URL.RequestURI()
				}
				return render(c, http.StatusUnauthorized, loginView(back, false))
			}
		}
		if status := guard.Status(err); status != http.StatusInternalServerError {
			return echo.NewHTTPError(status, err.Error())
		}
		return err
	}
}

func neededToLogIn(path string) bool {
	return path == loginPath || path == stylesheet.path || path == icon.path
}

func (s *site) loginForm(c echo.Context) error {
	if s.Guard.Check(c.Request()) == nil {
		return c.Redirect(http.StatusSeeOther, "/")
	}
	return render(c, http.StatusOK, loginView("/", false))
}

func (s *site) logIn(c echo.Context) error {
	back := localAddress(c.Request().PostFormValue("next"))
	if !s.Guard.Accepts(c.Request().PostFormValue("token")) {
		return render(c, http.StatusUnauthorized, loginView(back, true))
	}
	if err := s.Guard.LogIn(c.Response(), c.Request()); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, back)
}

func (s *site) logOut(c echo.Context) error {
	if err := s.Guard.LogOut(c.Response(), c.Request()); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, loginPath)
}

// localAddress is address if it stays on this site, and otherwise the overview.
func localAddress(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") || strings.Contains(parsed.Path, `\`) {
		return "/"
	}
	return address
}
