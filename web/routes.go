package web

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// routes lists every address that the server answers.
func (s *site) routes(e *echo.Echo) {
	e.GET(healthPath, func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.GET(loginPath, s.loginForm)
	e.POST(loginPath, s.logIn)
	e.POST("/logout", s.logOut)
	for _, file := range []asset{stylesheet, script, themeScript, icon} {
		e.GET(file.path, file.serve)
	}

	// Pages about runs.
	e.GET("/", s.scoped("/", s.overview))
	e.GET("/model", s.scoped("/model", s.model))
	e.GET("/tools", s.scoped("/tools", s.tools))
	e.GET("/tool", s.scoped("/tools", s.place))
	e.GET("/field", s.scoped("/tools", s.place))
	e.GET("/runs", s.runs)
	e.GET("/run", s.scoped("/runs", s.run))
	e.GET("/compare", s.compare)
	e.GET("/trials", s.trials)
	e.GET("/trial", s.trial)
	e.GET("/case", s.caseTrials)

	// The API for runs. A table is served as JSON and as CSV.
	e.POST(apiRoot+"runs", s.receiveRun, upload(maxBundle))
	e.GET(apiRoot+"run", s.runJSON)
	e.GET(apiRoot+"trial", s.trialJSON)
	e.GET(apiRoot+"case", s.caseJSON)
	serveTable(e, "runs", s.runsTable)
	serveTable(e, "results", s.resultsTable(resultRows))
	serveTable(e, "fields", s.resultsTable(fieldRows))
	serveTable(e, "retries", s.resultsTable(retryRows))
	serveTable(e, "pass_k", s.resultsTable(passKRows))
	serveTable(e, "misses", s.missesTable)
	serveTable(e, "issues", s.issuesTable)
	serveTable(e, "trend", s.trendTable)
	serveTable(e, "trials", s.trialsTable)
	serveTable(e, "compare", s.compareTable(differenceRows))
	serveTable(e, "flips", s.compareTable(flipRows))

	// Production's calls, and the inbox of its failures.
	fewAtOnce := limitConcurrency(batchesAtOnce)
	e.POST("/v1/traces", s.receiveOTLP(traceAnswer), upload(maxBatch), fewAtOnce)
	e.POST("/v1/logs", s.receiveOTLP(logAnswer), upload(maxBatch), fewAtOnce)
	e.POST(apiRoot+"captures", s.receiveCaptures, upload(maxBatch), fewAtOnce)
	e.GET(productionPath, s.production)
	serveTable(e, "production", s.productionTable)
	e.GET(inboxPath, s.inboxList)
	e.GET(apiRoot+"inbox", s.inboxJSON)
	e.POST(inboxPath+"/dismiss", s.dismissGroup)
	e.GET(groupPath, s.withGroup(s.showGroup))
	e.POST(inboxPath+"/promote", s.withGroup(s.promoteCapture))
	e.POST(inboxPath+"/download", s.withGroup(s.downloadCapture))
	// A model takes longer than a page may.
	e.POST(inboxPath+"/try", s.withGroup(s.tryCapture), upload(maxBody))
	for _, action := range []string{"/dismiss", "/promote", "/download", "/try"} {
		e.GET(inboxPath+action, backToGroup)
	}
}
