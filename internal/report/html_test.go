package report

import (
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"toolmend/internal/config"
	gt "toolmend/internal/gate/gatetest"
	"toolmend/internal/record"
)

func TestThePageShowsEveryWorseCaseWhole(t *testing.T) {
	cases := gt.Cases(21, gt.Expects)
	in := gated(t, gt.Night{Cases: cases}, gt.Night{Cases: cases, Script: func(int, record.TrialKey) string { return gt.Wrong }}, config.Gate{})
	page, err := goquery.NewDocumentFromReader(strings.NewReader(render(t, "html", in)))
	if err != nil {
		t.Fatal(err)
	}
	whole := page.Find(".worse:has(.prose):has(.expected:contains('30')):has(.actual:contains('45'))")
	if whole.Length() != len(cases) || page.Find(".losses [data-loss=wrong_value] b").Text() != "−21" {
		t.Errorf("%d of %d cases are shown with their prompt and values", whole.Length(), len(cases))
	}
}
