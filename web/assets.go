package web

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // Every asset is compiled in.
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"toolmend/internal/report/view"
)

var (
	//go:embed static/vendor/htmx.min.js
	htmxJS []byte
	//go:embed static/vendor/uplot.min.js
	uplotJS []byte
	//go:embed static/vendor/uplot.min.css
	uplotCSS []byte
	//go:embed static/app.js
	appJS []byte
	//go:embed static/trend.js
	trendJS []byte
	//go:embed static/theme.js
	themeJS []byte
	//go:embed static/app.css
	appCSS []byte
	//go:embed static/icon.svg
	iconSVG []byte
)

// asset is a static file. Its path holds a hash of its content, so browsers keep it for ever.
type asset struct {
	path, mediaType string
	content         []byte
}

func newAsset(name, mediaType string, parts ...[]byte) asset {
	content := bytes.Join(parts, []byte("\n"))
	hash := sha256.Sum256(content)
	return asset{fmt.Sprintf("/static/%x/%s", hash[:6], name), mediaType + "; charset=utf-8", content}
}

var (
	stylesheet = newAsset("toolmend.css", "text/css", uplotCSS, []byte(view.Stylesheet), appCSS)
	script     = newAsset("toolmend.js", "text/javascript", htmxJS, uplotJS, trendJS, appJS)
	// themeScript is apart because it has to run before the first paint.
	themeScript = newAsset("theme.js", "text/javascript", themeJS)
	icon        = newAsset("icon.svg", "image/svg+xml", iconSVG)
)

func (a asset) serve(c echo.Context) error {
	c.Response().Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	return c.Blob(http.StatusOK, a.mediaType, a.content)
}
