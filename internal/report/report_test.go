package report

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"toolmend/internal/config"
	"toolmend/internal/gate"
	gt "toolmend/internal/gate/gatetest"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func render(t *testing.T, format string, in Input) string {
	t.Helper()
	var out strings.Builder
	if err := Write(t.Context(), &out, format, in); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func inputOf(t *testing.T, night gt.Night) Input {
	t.Helper()
	st, run := night.Store(t)
	return Input{Store: st, Run: run}
}

func gated(t *testing.T, base, next gt.Night, settings config.Gate) Input {
	t.Helper()
	base.ID = "earlier"
	old, in := inputOf(t, base), inputOf(t, next)
	verdict, err := gate.Judge(t.Context(), &gate.Side{Store: old.Store, Run: old.Run}, gate.Side{Store: in.Store, Run: in.Run},
		settings, gate.Options{Reasons: 25})
	if err != nil {
		t.Fatal(err)
	}
	in.Verdict = &verdict
	return in
}

// caveated has every footnote, a wide name and a long one.
func caveated(t *testing.T) Input {
	t.Helper()
	night := gt.Night{
		Run: record.Run{
			Label: "nightly", Cases: 8, ShardCount: 2, Shards: []int{1}, PlaybackOf: "original", RecordedAt: time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC),
			Models: gt.Models("通义千问:7b", "openai:hf.co/an-org/A-Model-With-A-Long-Name:Q4_K_M"), Policies: gt.Policies("repair", "feedback"),
		},
		Cases: []gt.Case{
			{ID: "plain", Members: gt.Expects}, {ID: "heals", Members: gt.Expects}, {ID: "down", Members: gt.Ungraded},
			{ID: "logged", Members: gt.Expects, Recorded: `{"minutes": "30"}`},
		},
		Script: func(i int, key record.TrialKey) string {
			if strings.HasPrefix(key.Model, "openai:") {
				return gt.Right
			}
			return []string{gt.Right, gt.Heals, gt.Outage, gt.Right}[i]
		},
	}
	night.Models[1].Constrained, night.Models[1].Server, night.Models[1].ServerVersion = true, "llama.cpp", "b8000"
	night.Policies[1].EscalateTo, night.Policies[1].Retries = "large", 1
	return inputOf(t, night)
}

// regressed fails the gate in every way.
func regressed(t *testing.T) Input {
	t.Helper()
	cases := slices.Concat(gt.Cases(40, gt.Expects), []gt.Case{{ID: "vague", Members: gt.Asks}, {ID: "pinned", Members: gt.Pinned}, {ID: "old", Members: gt.Pinned}})
	script := func(failing int, pinned string) func(int, record.TrialKey) string {
		return func(i int, key record.TrialKey) string {
			switch {
			case key.Case == "pinned":
				return pinned
			case key.Case == "old", i == 39 && failing == 0:
				return gt.Wrong
			case i < failing:
				return gt.Stubborn
			case i < 14:
				return gt.Heals
			}
			return gt.Right
		}
	}
	base := gt.Night{Run: record.Run{Repeat: 2}, Cases: cases, Script: script(0, gt.Right)}
	next := gt.Night{Run: record.Run{Repeat: 2, Models: gt.Models("small")}, Cases: append(cases, gt.Case{ID: "fresh", Members: gt.Expects}), Script: script(11, gt.Wrong), Extra: 3}
	next.Models[0].Digest = "fedcba9876543210"
	return gated(t, base, next, config.Gate{Limits: []config.Limit{{Rate: metrics.Fallback, Tool: "book", Field: "minutes", Max: new(0.1)}, {Rate: metrics.Right, Min: new(0.5)}}})
}

func TestGoldenFiles(t *testing.T) {
	inputs := map[string]Input{"run": caveated(t), "gate": regressed(t)}
	extensions := map[string]string{"text": "txt", "markdown": "md", "junit": "xml", "csv": "csv", "pairs": "jsonl"}
	for name, in := range inputs {
		for format, extension := range extensions {
			if name == "gate" && format == "pairs" {
				continue
			}
			path, got := filepath.Join("testdata", name+"."+extension), render(t, format, in)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil || got != strings.ReplaceAll(string(want), "\r\n", "\n") {
				t.Errorf("%s differs (%v); -update rewrites it. Got:\n%s", path, err, got)
			}
		}
		for line := range strings.Lines(render(t, "text", in)) {
			if displayWidth.StringWidth(line) > pageWidth {
				t.Errorf("too wide: %s", line)
			}
		}
	}
}

func TestEveryFormatTakesARunWithoutTrials(t *testing.T) {
	empty := gt.Night{Cases: gt.Cases(2, gt.Expects), Script: func(int, record.TrialKey) string { return gt.Unrun }}
	for _, in := range []Input{inputOf(t, empty), gated(t, empty, empty, config.Gate{})} {
		for _, format := range Formats() {
			text := render(t, format, in) + fmt.Sprint(Warnings(format, in))
			if !strings.Contains(text, "incomplete") || strings.Contains(text, "NaN") {
				t.Errorf("%s:\n%s", format, text)
			}
		}
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "closed"))
	if err != nil || file.Close() != nil {
		t.Fatal(err)
	}
	in := caveated(t)
	for _, format := range Formats() {
		if Write(t.Context(), file, format, in) == nil {
			t.Errorf("%s: no error", format)
		}
	}
}

func TestPairsAreHealedRightAndDistinct(t *testing.T) {
	scripts := []string{gt.Heals, gt.Right, gt.Stubborn, gt.Stubborn + " | " + gt.Wrong}
	in := inputOf(t, gt.Night{Run: record.Run{Repeat: 3}, Cases: gt.Cases(4, gt.Expects), Script: func(i int, _ record.TrialKey) string { return scripts[i] }})
	if got := render(t, "pairs", in); strings.Count(got, "\n") != 1 || !strings.Contains(got, `"case":"c00"`) {
		t.Errorf("got %s", got)
	}
	in.Run.Pruned = true
	if err := Write(t.Context(), new(strings.Builder), "pairs", in); err == nil {
		t.Error("a pruned run gave no pairs, and no error")
	}
}
