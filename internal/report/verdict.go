package report

import (
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/gate"
	"toolmend/internal/metrics"
	"toolmend/internal/report/view"
)

const (
	// Lists for people are cut short. JSON has them whole.
	listedFlips    = 15
	listedCases    = 10
	listedMustPass = 50
)

func headline(v *gate.Verdict) string { return "Gate " + string(v.Status) + ": " + v.Summary + "." }

// verdictSections give the grounds of a verdict, which may be nil.
func verdictSections(v *gate.Verdict) []section {
	if v == nil {
		return nil
	}
	sections := []section{changeSection(v)}
	for i, c := range v.Comparisons {
		rates := rateChanges(c, v.Comparable)
		if i == 0 {
			rates.notes = []string{
				"Changes are in points; ~ marks one that could be noise. p is the one-sided test's own, in the direction of the change; the verdict also allows for the number of comparisons.",
				"Detectable is the least change for the worse that this run would catch four times in five.",
			}
		}
		sections = append(sections, rates, culpritSection(c), flipSection(c))
	}
	limits := section{title: "Limits"}
	for _, check := range v.Limits {
		limits.items = append(limits.items, string(check.Status)+": "+check.String())
	}
	return withoutEmpty(append(sections, mustPassSection(v.MustPass), limits, section{title: "Warnings", items: v.Warnings})...)
}

func changeSection(v *gate.Verdict) section {
	if v.Baseline == nil {
		return section{}
	}
	changed := section{title: fmt.Sprintf("Changes since the baseline %s, of %s", runName(v.Baseline.ID, v.Baseline.Label), view.Moment(v.Baseline.StartedAt))}
	for _, change := range v.Changes {
		changed.items = append(changed.items, view.Clip(joinNonEmpty(" of ", view.Words(change.What), change.Of)+": "+change.Detail, maxItem))
	}
	list := func(label, names string) {
		if names != "" {
			changed.items = append(changed.items, label+": "+names)
		}
	}
	list("added, and not paired", listFirst(v.Added, listedCases, gate.CaseID.String))
	list("removed, and not paired", listFirst(v.Removed, listedCases, gate.CaseID.String))
	list("edited, and still paired", listFirst(v.Edited, listedCases, gate.CaseID.String))
	list("only in the baseline, and not compared", listFirst(v.OnlyBase, listedCases, gate.Arm.String))
	list("only in this run, and not compared", listFirst(v.OnlyNew, listedCases, gate.Arm.String))
	if len(changed.items) == 0 {
		changed.items = []string{"None: the models, servers, options, policies, schemas and cases are the same."}
	}
	return changed
}

func runName(id, label string) string {
	if label == "" {
		return id
	}
	return id + " (" + label + ")"
}

func fraction(c metrics.Count) string { return fmt.Sprintf("%d/%d", c.K, c.N) }

func countedRate(c metrics.Count) string { return gate.Percent(c) + " (" + fraction(c) + ")" }

func pValue(p float64) string {
	if p < 0.001 {
		return "<0.001"
	}
	return fmt.Sprintf("%.3f", p)
}

func detectable(r gate.RateChange) string {
	switch {
	case r.Detectable == nil:
		return "none"
	case r.Rate.LowerIsBetter():
		return view.Points(*r.Detectable)
	default:
		return view.Points(-*r.Detectable)
	}
}

func rateChanges(c gate.Comparison, judged bool) section {
	rates := table{header: cells("rate", "baseline", "this run", "change", "95% interval", "p", "detectable", "verdict")}
	for _, r := range c.Rates {
		verdict := string(r.Direction)
		if !judged {
			verdict = "not judged"
		} else if verdict == "" {
			verdict = "~"
		}
		rates.rows = append(rates.rows, cells(r.Rate.Label(), countedRate(r.Base), countedRate(r.New),
			view.Points(r.Change), view.Points(r.Low)+" to "+view.Points(r.High), pValue(r.P), detectable(r), verdict))
	}
	return section{title: fmt.Sprintf("%s, paired over %s", c.Name(), view.Plural(c.Cases, "case")), table: rates}
}

// regressionLines names the tools, fields and cases of a regression, a line each.
func regressionLines(c gate.Comparison, r gate.RateChange) (lines []string) {
	var tools, fields []string
	for _, culprit := range r.Culprits {
		text := fmt.Sprintf("%s %s → %s", view.Clip(joinNonEmpty(".", culprit.Tool, culprit.Field), 2*maxFieldName), fraction(culprit.Base), fraction(culprit.New))
		if culprit.Field == "" {
			tools = append(tools, text)
		} else {
			fields = append(fields, text)
		}
	}
	cases := slices.DeleteFunc(slices.Clone(c.Flips), func(flip gate.Flip) bool { return !flip.Worsened(r.Rate) })
	for _, line := range [][2]string{
		{"tools", strings.Join(tools, ", ")},
		{"fields", strings.Join(fields, ", ")},
		{"cases", listFirst(cases, listedCases/2, func(flip gate.Flip) string { return flip.String() })},
	} {
		if line[1] != "" {
			lines = append(lines, line[0]+": "+line[1])
		}
	}
	return lines
}

func culpritSection(c gate.Comparison) section {
	culprits := section{title: "Behind the regression of " + c.New.String()}
	for _, r := range c.Rates {
		if r.Direction == gate.Worse {
			for _, line := range regressionLines(c, r) {
				culprits.items = append(culprits.items, r.Rate.Label()+", "+line)
			}
		}
	}
	return culprits
}

func flipSection(c gate.Comparison) section {
	var flips section
	counts := map[gate.Direction]int{}
	for _, flip := range c.Flips {
		if counts[flip.Direction]++; counts[flip.Direction] > listedFlips {
			continue
		}
		gravest := flip.Rates[0]
		text := fmt.Sprintf("%s: %s, %s %s → %s", flip.Direction, flip.CaseID, gravest.Rate.Label(), fraction(gravest.Base), fraction(gravest.New))
		flips.items = append(flips.items, view.Clip(joinNonEmpty(": ", text, flip.Reason), maxItem))
	}
	if more := len(c.Flips) - len(flips.items); more > 0 {
		flips.notes = []string{fmt.Sprintf("The JSON report lists the other %s.", view.Count(more))}
	}
	flips.title = fmt.Sprintf("Cases that flipped for %s: %s worse, %s better", c.New, view.Count(counts[gate.Worse]), view.Count(counts[gate.Better]))
	return flips
}

func describeMustPass(pin gate.Pin) string {
	text := fmt.Sprintf("right on %d of %s", pin.Right.K, view.Plural(pin.Right.N, "finished repeat"))
	if pin.Extra.N > 0 {
		text += fmt.Sprintf(" and %d of %d extra tries", pin.Extra.K, pin.Extra.N)
	}
	if pin.State == gate.PinOpen {
		text += ", and already failed in the baseline"
	}
	return view.Clip(joinNonEmpty(": ", text, pin.Reason), maxItem)
}

func mustPassSection(pins []gate.Pin) section {
	var pinned section
	for _, state := range []gate.PinState{gate.PinBroken, gate.PinUndecided, gate.PinOpen, gate.PinFlaky} {
		for _, pin := range pins {
			if pin.State == state {
				pinned.items = append(pinned.items, fmt.Sprintf("%s: %s, %s", state, pin, describeMustPass(pin)))
			}
		}
	}
	pinned.title = fmt.Sprintf("must_pass: %s of %s held", view.Count(len(pins)-len(pinned.items)), view.Count(len(pins)))
	if len(pins) > 0 && len(pinned.items) == 0 {
		pinned.items = []string{"Each was right on every repeat."}
	}
	if more := len(pinned.items) - listedMustPass; more > 0 {
		pinned.items, pinned.notes = pinned.items[:listedMustPass], []string{fmt.Sprintf("The JSON report lists the other %s.", view.Count(more))}
	}
	return pinned
}
