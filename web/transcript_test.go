package web

import (
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"toolmend/internal/chat"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
)

func TestATranscriptShowsDoubtsAndWhatWasDoneAboutThem(t *testing.T) {
	draft := repair.Call{Sent: chat.Call{Name: "find_train", Arguments: `{"day":"2019-03-07","to":"Rome"}`}, Doubts: []chat.Doubt{
		{Field: "day", Pointer: "/day", Kind: chat.Contradicted, Message: "the user said next Friday"},
		{Field: "class", Pointer: "/class", Kind: chat.Omitted, Message: "the user said first class"},
	}}
	page := draw(t, transcriptView(loop.Transcript{Outcome: loop.Rescued, Steps: []loop.Step{{
		Attempts: []loop.Attempt{{Text: "I found three trains."}},
		Checks: []loop.Attempt{
			{Purpose: loop.Draft, Calls: []repair.Call{draft}},
			{Purpose: loop.FieldQuestion, Prompt: "Which class?", Text: "not said"},
		},
		Revisions: []loop.Revision{{Tool: "find_train", Field: "day", Action: loop.UsedReading, Message: "2019-03-07 became 2019-03-08"}},
		Question:  "Where do you leave from?",
	}}}))
	events := page.Find(".timeline > li").Map(func(_ int, li *goquery.Selection) string { return li.AttrOr("data-event", "") })
	if got := strings.Join(events, " "); got != "attempt draft field revisions question end" {
		t.Errorf("the timeline is %q", got)
	}
	wantText(t, page,
		"[data-event=draft]", "valid, but doubted", ".doubted", `"day"`, ".doubted + .doubt", "contradicted the user said next Friday",
		".doubt[data-field=class]", "omitted", "[data-event=field]", "Which class?", "[data-event=field]", "not said",
		"[data-action=used_reading]", "2019-03-07 became 2019-03-08", "[data-event=question]", "Where do you leave from?",
		"[data-event=end]", "rescued")
}
