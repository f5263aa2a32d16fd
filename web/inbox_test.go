package web

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/jsonval"
	"toolmend/internal/production/inbox"
)

const courtTools = `[{"type":"function","function":{"name":"book_court","parameters":{"type":"object","required":["minutes"],"properties":{` +
	`"minutes":{"type":"integer"},"City, State":{"type":"string"}}}}}]`

// logged is the log of one conversation, in which each reply but the first is a retry.
func logged(id, model string, daysAgo int, prompt string, replies ...string) (lines string) {
	history := `{"role":"user","content":` + jsonval.Encode(prompt) + `}`
	for i, arguments := range replies {
		message := fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":"call_%s_%04d","function":{"name":"book_court","arguments":%q}}]}`, id, i, arguments)
		lines += fmt.Sprintf(`{"request":{"model":%q,"messages":[%s],"tools":%s},"response":{"id":"%s-%d","created":%d,"choices":[{"message":%s}]}}`+"\n",
			model, history, courtTools, id, i, time.Now().AddDate(0, 0, -daysAgo).Unix(), message)
		history += "," + message + `,{"role":"tool","content":"error"}`
	}
	return lines
}

const halfHour, badMinutes, goodMinutes = "Book a court for 30 minutes.", `{"minutes":"half"}`, `{"minutes":30}`

func (s *captureSite) firstGroup() string {
	return jsonval.Raw(s.do(200, "GET", "/api/v1/inbox", "")).Get("groups", "0", "id").Text()
}

func (s *captureSite) post(status int, action, group string, pairs ...string) string {
	s.Helper()
	return s.do(status, "POST", "/inbox/"+action, url.Values(params{}.with("id", group).with(pairs...)).Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

func (s *captureSite) holds(text string, wanted ...string) {
	s.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			s.Errorf("no %q in %.6000s", want, text)
		}
	}
}

// model adds a scripted model to the configuration.
func (s *captureSite) model(name string, respond func(backendtest.Request) backendtest.Response) {
	server := backendtest.NewServer(respond)
	s.Cleanup(server.Close)
	s.Config.Models[name] = config.Model{BaseURL: server.URL}
}

func booksFor(arguments string) func(backendtest.Request) backendtest.Response {
	return func(backendtest.Request) backendtest.Response {
		return backendtest.Response{Reply: chat.Reply{Calls: []chat.Call{{Name: "book_court", Arguments: arguments}}}}
	}
}

func TestInboxForms(t *testing.T) {
	s := newCaptureSite(t)
	s.do(200, "POST", "/api/v1/captures", strings.ReplaceAll(s.example("openai.jsonl"), "Half", "<script>Half"))
	id := s.firstGroup()
	s.holds(s.do(200, "GET", groupAddress(id, ""), ""), "&lt;script&gt;Half")
	s.holds(s.do(200, "GET", "/inbox?tool=book_court&field=minutes&with=issues", ""), id, "Failures of book_court.minutes")
	s.holds(s.do(200, "GET", "/inbox?tool=book_court&field=email", ""), "No groups here")
	s.do(404, "GET", groupAddress("absent", ""), "")
	s.do(404, "GET", groupAddress(id, "")+"&capture=absent", "")
	s.holds(s.do(303, "GET", "/inbox/try?id="+id, ""), groupAddress(id, ""))

	s.holds(s.post(200, "download", id), `"minutes":30}}]},"must_pass":true`, `"role":"assistant"`)
	s.holds(s.post(200, "download", id, "as", "prompt"), `-prompt"`)
	s.holds(s.post(200, "download", id, "expect", "ask", "words", "long, minutes"), `"expect":{"ask":["long","minutes"]}`)
	s.holds(s.post(200, "download", id, "expect", "calls", "words", "long"), `"expect":{"ask":["long"]}`)
	s.holds(s.post(400, "download", id, "expect", "no_call", "words", "long"), "which is not chosen")
	s.holds(s.post(200, "download", id, "expect", "no_call"), `"expect":{"no_call":true}`)
	s.holds(s.post(200, "download", id, "expect", "calls", "calls", `[{"name":"book_court","arguments":{"minutes":{"$any":[30,45]}}}]`), `"$any"`)

	// A form that will not do comes back as it was typed, and writes nothing.
	for calls, problem := range map[string]string{
		`[{"name": "book_court",`: "invalid JSON", `[]`: "at least one call", `[{"name": "book_cort"}]`: "did you mean", `[{"nome": "book_court"}]`: "unknown key",
		`[{"name": "book_court", "arguments": {"minute": 30}}]`:    "did you mean",
		`[{"name": "book_court", "arguments": {"minutes": "30"}}]`: "no valid call",
	} {
		s.holds(s.post(400, "promote", id, "expect", "calls", "calls", calls), problem, html.EscapeString(calls)+"</textarea>")
	}
	s.holds(s.post(400, "try", id, "model", "not-configured"), "toolmend.yaml configures")
	if _, err := os.Stat(s.SuiteDir); err == nil {
		t.Error("the suite was written to")
	}

	s.holds(s.do(200, "GET", s.post(303, "promote", id), ""), "Pinned as", "listed as open")
	s.holds(s.post(409, "promote", id), "already pinned")
	s.holds(s.do(200, "GET", "/inbox", ""), "Not run yet")

	s.holds(s.post(303, "dismiss", id, "from", "tool=book_court&next=//elsewhere")+".", "/inbox?tool=book_court.")
	s.holds(s.do(200, "GET", "/inbox", ""), "No groups here")
	s.holds(s.do(200, "GET", "/inbox?show=dismissed", ""), id)
	s.post(303, "dismiss", id, "restore", "1")
	s.holds(s.do(200, "GET", "/inbox", ""), id)
}

func TestEveryFigureOnProductionOpensItsOwnSteps(t *testing.T) {
	s := newCaptureSite(t)
	s.do(200, "POST", "/api/v1/captures", logged("a", "small", 0, halfHour, badMinutes, goodMinutes)+logged("b", "small", 0, halfHour, badMinutes)+
		logged("c", "small", 0, halfHour, badMinutes, badMinutes)+logged("d", "small", 20, halfHour, badMinutes)+logged("e", "large", 0, halfHour, badMinutes)+
		logged("f", "small", 2, halfHour, `{"minutes":30,"City, State":5}`)+logged("g", "small", 0, halfHour, goodMinutes))
	v := visitor{t, s.handler}
	page := v.page("/production?days=7&model=small")
	for cell, want := range map[string]string{
		"#models tr:contains('small') [data-measure=first_attempt_validity]":      "4 steps",
		"#models tr:contains('large') [data-measure=first_attempt_validity]":      "1 step",
		"#models tr:contains('small') [data-measure=correction_success]":          "2 steps",
		"#models tr:contains('small') [data-measure=fallback]":                    "1 step",
		"#models tr:contains('small') [data-measure=no_retry_seen]":               "2 steps",
		"#tools tr:contains('minutes') [data-measure=first_attempt_validity]":     "3 steps",
		"#tools tr:contains('City, State') [data-measure=first_attempt_validity]": "1 step",
		"#days tbody tr:last-child [data-measure=first_attempt_validity]":         "1 step",
	} {
		if got := textOf(v.follow(page, cell+" a").Find("#steps")); got != want {
			t.Errorf("%s reads %q, and opens %q, want %q", cell, textOf(page.Find(cell)), got, want)
		}
	}
	group := v.follow(v.follow(page, "#models tr:contains('large') [data-measure=no_retry_seen] a"), "a.failure")
	if rows := group.Find("#captures tr"); rows.Length() != 1 || !strings.Contains(textOf(rows), "large") {
		t.Errorf("the group lists %q", textOf(rows))
	}
}

func TestTryItStartsOnTheDefaultsAndWaitsForNoOtherModel(t *testing.T) {
	s := newCaptureSite(t)
	reached, release := make(chan struct{}, 1), make(chan struct{})
	s.model("hanging", func(request backendtest.Request) backendtest.Response {
		reached <- struct{}{}
		<-release
		return booksFor(goodMinutes)(request)
	})
	s.model("working", booksFor(goodMinutes))
	s.Config.Defaults = config.Defaults{Models: []string{"working"}, Policies: []string{"resample"}}
	s.handler = New(s.Options)
	s.do(200, "POST", "/api/v1/captures", logged("a", "hanging", 0, halfHour, badMinutes, goodMinutes))
	id, done := s.firstGroup(), make(chan struct{})
	go func() {
		defer close(done)
		s.handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "http://127.0.0.1:8080/inbox/try?model=hanging&id="+id, nil))
	}()
	<-reached
	s.holds(s.post(200, "try", id), "Tried with working under resample", `data-grade="right"`)
	close(release)
	<-done
}

func (s *captureSite) promoted() string {
	s.Helper()
	data, err := os.ReadFile(filepath.Join(s.SuiteDir, inbox.PromotedFile))
	must(s.T, err)
	return string(data)
}

func TestAValidCallWithADoubtBecomesAPromptCase(t *testing.T) {
	s := newCaptureSite(t)
	s.do(200, "POST", "/api/v1/captures", logged("a", "small", 0, "Book a court for 45 minutes. Mail sam.okoro@corp.io about it.", goodMinutes)+
		logged("b", "small", 0, halfHour, goodMinutes))
	v := visitor{t, s.handler}
	production := v.page("/production")
	wantText(t, production, "#models [data-measure=first_attempt_validity]", "2/2", "#tools tr.field [data-measure=doubted]", "1/2")
	list := v.follow(production, "#tools tr.field [data-measure=doubted] a")
	wantText(t, list, ".byline", "Doubts of book_court.minutes, from small: 1 step", "a.failure", "doubt: contradicted")
	group := v.follow(list, "a.failure")
	wantText(t, group, "#calls", `"minutes": 45`, "#step", "45 minutes", "#as-prompt[checked] + b", "Prompt")
	s.post(303, "promote", s.firstGroup())
	if pinned := s.promoted(); strings.Contains(pinned, "assistant") || strings.Contains(pinned, "okoro") || !strings.Contains(pinned, `{"minutes":45}`) {
		t.Errorf("the suite has %s", pinned)
	}
}
