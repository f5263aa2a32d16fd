package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"toolmend/internal/store"
)

// fail is the one place where errors become responses. The detail of an
// internal error goes to the log, never to the client.
func (s *site) fail(err error, c echo.Context) {
	status, message := statusAndMessage(err)
	if status == http.StatusInternalServerError && !errors.Is(err, context.Canceled) {
		s.Log.Error("request failed", "method", c.Request().Method, "path", c.Request().URL.Path, "error", err)
	}
	if c.Response().Committed {
		return
	}
	// The page must be drawn even if the request's time is what ran out.
	c.SetRequest(c.Request().WithContext(context.WithoutCancel(c.Request().Context())))
	c.Response().Header().Del(echo.HeaderContentDisposition)
	c.Response().Header().Del(echo.HeaderContentType)
	if !wantsPage(c) {
		err = c.JSON(status, struct {
			Error string `json:"error"`
		}{message})
	} else {
		err = s.page(c, frame{Title: http.StatusText(status), Status: status}, errorView(status, message))
	}
	if err != nil {
		s.Log.Debug("the error could not be sent", "error", err)
	}
}

func statusAndMessage(err error) (status int, message string) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is over the limit of %d MB", tooLarge.Limit>>20)
	}
	if known, ok := errors.AsType[*echo.HTTPError](err); ok {
		return known.Code, fmt.Sprint(known.Message)
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound, err.Error()
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable, "the request took too long"
	}
	return http.StatusInternalServerError, "something went wrong; the server's log has the details"
}

func isAPI(c echo.Context) bool {
	path := c.Request().URL.Path
	return strings.HasPrefix(path, "/api/") || strings.HasPrefix(path, "/v1/")
}

// wantsPage is false for a program's request to the API, and true for a browser that follows a link there.
func wantsPage(c echo.Context) bool {
	return !isAPI(c) || strings.HasPrefix(c.Request().Header.Get("Accept"), "text/html,application/xhtml")
}

func withStack(_ echo.Context, err error, stack []byte) error {
	return fmt.Errorf("panic: %w\n%s", err, stack)
}

func badRequest(format string, args ...any) error {
	return echo.NewHTTPError(http.StatusBadRequest, fmt.Sprintf(format, args...))
}

func notFound(format string, args ...any) error {
	return echo.NewHTTPError(http.StatusNotFound, fmt.Sprintf(format, args...))
}
