package proxy

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
	"toolmend/internal/loop"
)

const flightTool = `[{"type":"function","function":{"name":"search_flights","description":"Search for flights to a city.","parameters":{"type":"object",` +
	`"properties":{"city":{"type":"string","description":"Destination city"},"date":{"type":"string","format":"date"}},"required":["city","date"]}}}]`

func searches(date string) backendtest.Response {
	return backendtest.Response{Reply: chat.Reply{Calls: []chat.Call{{Name: "search_flights", Arguments: `{"city":"Denver","date":"` + date + `"}`}}}}
}

func TestDoubtsAndTheSecondLookReachTheClient(t *testing.T) {
	const zone, request, recital = "Pacific/Kiritimati", "Search for flights to Denver tomorrow.", "I found three flights to Denver, and the cheapest is $90."
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	type script = []backendtest.Response
	annotated := strings.Replace(flightTool, `"description"`, `"annotations":{"readOnlyHint":true},"description"`, 1)
	outage := backendtest.Response{Status: http.StatusBadRequest, Error: "no"}
	for _, test := range []struct {
		name, tools, declared, zone, prompt string
		script                              script
		outcome                             loop.Outcome
		// TOMORROW stands for the day after the request's, in the zone.
		text, date string
	}{
		{"read-only by annotation", annotated, "", zone, request, script{searches("2020-01-02")}, loop.Revised, "", "TOMORROW"},
		{"read-only by the file", flightTool, annotated, zone, request, script{searches("2020-01-02")}, loop.Revised, "", "TOMORROW"},
		{"no zone", annotated, "", "", request, script{searches("2020-01-02")}, loop.Valid, "", "2020-01-02"},
		{"put to the model", flightTool, "", zone, request, script{searches("2020-01-02"), says(`{"date":"TOMORROW"}`)}, loop.Revised, "", "TOMORROW"},
		{"kept by the model", flightTool, "", zone, request, script{searches("2020-01-02"), says(`{"date":"2020-01-02"}`)}, loop.Valid, "", "2020-01-02"},
		{"a check that fails", flightTool, "", zone, request, script{searches("2020-01-02"), outage}, loop.Valid, "", "2020-01-02"},
		{"asked", annotated, "", zone, "Search for flights to Denver.", script{searches("2020-01-02")}, loop.Asked, "date", ""},
		{"drafted", annotated, "", zone, request, script{says(recital), says(`{"name":"search_flights","arguments":{"city":"Denver"}}`)}, loop.Rescued, "", "TOMORROW"},
		{"reminded", flightTool, "", zone, request, script{says(recital), searches("TOMORROW")}, loop.Rescued, "", "TOMORROW"},
		{"reminded in vain", flightTool, "", zone, request, script{says(recital), says("As I said.")}, loop.NoCall, recital, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			eachRoute(t, func(t *testing.T, r route) {
				tomorrow := func() string { return time.Now().In(location).AddDate(0, 0, 1).Format(time.DateOnly) }
				day := tomorrow()
				var responses script
				for _, response := range test.script {
					response.Content = strings.ReplaceAll(response.Content, "TOMORROW", day)
					if len(response.Calls) > 0 && strings.Contains(response.Calls[0].Arguments, "TOMORROW") {
						response = searches(day)
					}
					responses = append(responses, response)
				}
				upstream, sink := scripted(t, responses...), new(recorder)
				opts := Options{Upstream: upstream.URL, Policy: preset("best"), Sink: sink}
				if opts.Config.TimeZone = test.zone; test.declared != "" {
					opts.Tools = declare(t, test.declared)
				}
				got := r.post(t, start(t, opts).URL, strings.Replace(r.body(test.prompt), bookTool, test.tools, 1))
				if tomorrow() != day {
					t.Skip("midnight passed during the request")
				}
				if date := get([]byte(got.arguments()), "date").Text(); date != strings.ReplaceAll(test.date, "TOMORROW", day) || got.outcome != string(test.outcome) ||
					!strings.Contains(got.Content, test.text) || (got.Content == "") != (test.text == "") {
					t.Errorf("got %+v", got)
				}
				if paid := len(upstream.Requests()); got.Usage.PromptTokens != 100*paid && test.name != "a check that fails" {
					t.Errorf("%d requests cost %+v", paid, got.Usage)
				}
				if len(sink.steps) != 1 || sink.steps[0].Outcome != test.outcome {
					t.Errorf("recorded %+v", sink.steps)
				}
			})
		})
	}
}

func TestAPolicyThatIgnoresDoubtsStillCapturesThem(t *testing.T) {
	r, sink := route{openAI, false}, new(recorder)
	opts := Options{Upstream: scripted(t, searches("2020-01-02")).URL, Policy: preset("feedback"), Sink: sink}
	opts.Config.TimeZone = "UTC"
	got := r.post(t, start(t, opts).URL, strings.Replace(r.body("Search for flights to Denver tomorrow."), bookTool, flightTool, 1))
	if step := sink.steps[0]; got.outcome != string(loop.Valid) || step.Attempts[0].Calls[0].Compared || !step.Capture().First().Doubted() {
		t.Errorf("the doubt should be found after the client has its reply: %+v", step)
	}
}
