package report

import (
	"bufio"
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"math"
	"strings"

	"toolmend/internal/gate"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
	"toolmend/internal/text/terminal"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
	Out   string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Seconds float64    `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
	Out     string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// newNote repeats the message in the text, since CI systems differ in which they show.
func newNote(message string, details ...string) *junitNote {
	return &junitNote{terminal.Line(message), terminal.Text(joinNonEmpty("\n", append([]string{message}, details...)...))}
}

func (r *junitReport) suite(name string) *junitSuite {
	suite := &junitSuite{Name: terminal.Line(name)}
	r.Suites = append(r.Suites, suite)
	return suite
}

func (r *junitReport) add(suite *junitSuite, test junitCase) {
	test.Class, test.Name, test.Out = suite.Name, terminal.Line(test.Name), terminal.Line(test.Out)
	suite.Cases = append(suite.Cases, test)
	for _, counts := range []*junitCounts{&r.junitCounts, &suite.junitCounts} {
		counts.Tests++
		switch {
		case test.Failure != nil:
			counts.Failures++
		case test.Error != nil:
			counts.Errors++
		case test.Skipped != nil:
			counts.Skipped++
		}
	}
}

// writeJUnit makes tests of the gate's checks, so that CI is red exactly when the
// gate is. Without a verdict it makes one of each case.
func writeJUnit(ctx context.Context, out *bufio.Writer, s runResults) error {
	report := &junitReport{Name: terminal.Line("toolmend " + runName(s.Run.ID, s.Run.Label))}
	if s.Verdict != nil {
		report.addVerdict(s.Verdict)
	} else if err := report.addCases(ctx, s); err != nil {
		return err
	}
	fmt.Fprint(out, xml.Header)
	encoder := xml.NewEncoder(out)
	encoder.Indent("", "  ")
	if err := encoder.Encode(report); err != nil {
		return err
	}
	_, err := out.WriteString("\n")
	return err
}

func (r *junitReport) addVerdict(v *gate.Verdict) {
	add := func(suite *junitSuite, name string, status gate.Status, message string, details ...string) {
		test := junitCase{Name: name}
		switch {
		case !v.Comparable && len(r.Suites) > 1:
			test.Skipped = newNote("not judged: " + message)
		case status == gate.Fail:
			test.Failure = newNote(message, details...)
		case status == gate.Inconclusive:
			test.Error = newNote(message, details...)
		default:
			test.Out = message
		}
		r.add(suite, test)
	}
	add(r.suite("gate"), "verdict", v.Status, v.Summary, append(changeSection(v).items, v.Warnings...)...)
	for _, c := range v.Comparisons {
		suite := r.suite(c.Name())
		suite.Out = strings.Join(flipSection(c).items, "\n")
		for _, rate := range c.Rates {
			message := fmt.Sprintf("%s → %s, p %s, detectable %s", countedRate(rate.Base), countedRate(rate.New), pValue(rate.P), detectable(rate))
			if rate.Direction == gate.Worse {
				add(suite, rate.Rate.Label(), gate.Fail, message, regressionLines(c, rate)...)
			} else {
				add(suite, rate.Rate.Label(), gate.Pass, message)
			}
		}
	}
	if len(v.MustPass) > 0 {
		suite := r.suite("must_pass")
		for _, pin := range v.MustPass {
			if message := string(pin.State) + ": " + describeMustPass(pin); pin.State == gate.PinOpen {
				r.add(suite, junitCase{Name: pin.String(), Skipped: newNote(message)})
			} else {
				add(suite, pin.String(), map[gate.PinState]gate.Status{gate.PinBroken: gate.Fail, gate.PinUndecided: gate.Inconclusive}[pin.State], message)
			}
		}
	}
	if len(v.Limits) > 0 {
		suite := r.suite("limits")
		for _, check := range v.Limits {
			add(suite, check.Limit.String(), check.Status, check.String())
		}
	}
}

func (r *junitReport) addCases(ctx context.Context, s runResults) error {
	if s.Run.Status != record.Complete {
		var notes footnotes
		notes.markRun(s.Run)
		r.add(r.suite("run"), junitCase{Name: "complete", Error: newNote(notes[0], notes[1:]...)})
	}
	for _, result := range s.results {
		arm := record.Arm{Model: result.Model, Policy: result.Policy}
		suite := r.suite(arm.String())
		suite.Out = headlineRates(result)
		for tally, err := range s.Store.ArmTallies(ctx, s.Run.ID, arm) {
			if err != nil {
				return err
			}
			if !s.Kind.Covers(tally.Replay) {
				continue
			}
			test, err := s.caseTest(ctx, arm, tally)
			if err != nil {
				return err
			}
			r.add(suite, test)
		}
	}
	return nil
}

func headlineRates(r metrics.Result) string {
	var rates []string
	for _, rate := range mainRates {
		rates = append(rates, string(rate)+" "+shortRate(rate.InHeadline(r.Headline)))
	}
	return strings.Join(rates, ", ")
}

func (s runResults) caseTest(ctx context.Context, arm record.Arm, c store.CaseTally) (junitCase, error) {
	test := junitCase{Name: c.Suite + "/" + c.Case, Seconds: math.Round(c.Tally.Cost.LatencyMS) / 1000}
	right, errors := c.Tally.Right, c.Tally.Outcomes[string(loop.Error)]
	if right.K == right.N && errors == 0 {
		if right.N == 0 {
			test.Skipped = newNote("ungraded: the case expects nothing")
		}
		return test, nil
	}
	trials, err := s.Store.Repeats(ctx, s.Run.ID, c.Suite, c.Case, arm)
	var details []string
	for _, trial := range trials {
		if why := cmp.Or(trial.Reason, trial.Transcript.Detail); why != "" && !trial.Extra {
			details = append(details, view.Clip(fmt.Sprintf("repeat %d, %s: %s", trial.Repeat, trial.Transcript.Outcome, why), maxItem))
		}
	}
	if right.K < right.N {
		test.Failure = newNote(fmt.Sprintf("right on %d of %s", right.K, view.Plural(right.N, "repeat")), details...)
	} else {
		test.Error = newNote(fmt.Sprintf("%d of %s ended in error", errors, view.Plural(c.Tally.Trials, "repeat")), details...)
	}
	return test, err
}
