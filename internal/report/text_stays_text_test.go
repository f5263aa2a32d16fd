package report

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolmend/internal/browsertest"
	"toolmend/internal/config"
	"toolmend/internal/gate"
	gt "toolmend/internal/gate/gatetest"
	"toolmend/internal/record"
)

// odd means something in a spreadsheet, a page, XML, Markdown and a terminal.
const odd = "=1+1 <i>x</i> ]]> | `a` *b* @team\x1b[31m\u009b\u202e\n# c"

func oddlyNamed(t *testing.T) Input {
	t.Helper()
	quoted, _ := json.Marshal(odd)
	night := func(script string) gt.Night {
		n := gt.Night{Run: record.Run{Label: odd, Models: gt.Models(odd)}, Cases: gt.Cases(12, gt.Expects), Script: func(i int, _ record.TrialKey) string {
			return map[bool]string{true: `book {"minutes": "x", ` + strings.ReplaceAll(string(quoted), " | ", "|") + `: 1} | ` + gt.Right, false: script}[i == 0]
		}}
		for i := range n.Cases {
			n.Cases[i].ID += odd
		}
		return n
	}
	return gated(t, night(gt.Right), night(gt.Wrong), config.Gate{})
}

func TestNoFormatActsOnATerminal(t *testing.T) {
	in := oddlyNamed(t)
	for _, in.Verdict = range []*gate.Verdict{in.Verdict, nil} {
		for _, format := range Formats() {
			if text := render(t, format, in); strings.ContainsAny(text, "\x1b\u009b\u202e") || strings.Contains(text, "\n# c") || !strings.Contains(text, "@team") {
				t.Errorf("%s:\n%q", format, text)
			}
		}
	}
}

func TestDataFormatsReadBack(t *testing.T) {
	in := oddlyNamed(t)
	for _, in.Verdict = range []*gate.Verdict{in.Verdict, nil} {
		var parsed struct{ Results []struct{ Model string } }
		if err := json.Unmarshal([]byte(render(t, "json", in)), &parsed); err != nil || parsed.Results[0].Model != odd {
			t.Errorf("JSON: %+v, %v", parsed, err)
		}
		var tests junitReport
		if err := xml.Unmarshal([]byte(render(t, "junit", in)), &tests); err != nil || tests.Failures == 0 ||
			!strings.HasPrefix(tests.Suites[len(tests.Suites)-1].Name, "=1+1 <i>x</i> ]]>") {
			t.Errorf("JUnit: %+v, %v", tests, err)
		}
		rows, err := csv.NewReader(strings.NewReader(render(t, "csv", in))).ReadAll()
		if cells := slices.Concat(rows...); err != nil || slices.ContainsFunc(cells, func(cell string) bool { return strings.HasPrefix(cell, "=") }) ||
			!strings.HasPrefix(rows[1][slices.Index(rows[0], "model")], "'=1+1 <i>") {
			t.Errorf("CSV: %q, %v", rows, err)
		}
	}
}

func TestMarkdownLiterals(t *testing.T) {
	for text, want := range map[string]string{
		"qwen3:8b / best [1][2] ~ <1%":     "qwen3:8b / best [1][2] ~ <1%",
		"book_meeting.startsAt *a* $x$":    "`book_meeting.startsAt` `*a*` `$x$`",
		"@team #12 :tada: ada@example.com": "`@team` `#12` `:tada:` `ada@example.com`",
		"[a](b) ![c](d) www.example.com":   "`[a](b)` `![c](d)` `www.example.com`",
		"<i> &amp; a``b `":                 "`<i>` `&amp;` ``` a``b ``` `` ` ``",
		"1. first\n- second":               "`1.` `first\\n-` second",
		"[1] (b) [1](b)":                   "[1] (b) `[1](b)`",
	} {
		if got := escapeMarkdown(text); got != want {
			t.Errorf("literal(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestPageStandsAloneInABrowser(t *testing.T) {
	browser := browsertest.Start(t)
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(render(t, "html", oddlyNamed(t))), 0o644); err != nil {
		t.Fatal(err)
	}
	browser.Open("file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/"))
	browser.WaitText(".verdict", "Gate: fail")
	browser.WaitText(".board .model", "<i>x</i>")
	browser.WaitText(`.board td[data-measure="right"]`, "1/12")
	for _, truth := range []string{
		`document.querySelectorAll("script, link, [src], [href]").length === 0`,
		`![...document.querySelectorAll("i")].some(i => i.textContent === "x")`,
		`getComputedStyle(document.querySelector("main")).display === "grid"`,
		`document.querySelectorAll("svg.bar").length > 0 && document.querySelectorAll("table.heat").length === 6`,
	} {
		if !browsertest.Eval[bool](browser, truth) {
			t.Error("false:", truth)
		}
	}
}
