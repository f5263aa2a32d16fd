package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"toolmend/internal/loop"
	"toolmend/internal/record"
	"toolmend/internal/runner/agent"
	"toolmend/internal/text/terminal"
)

const (
	plainLineEvery = 15 * time.Second
	maxErrorsShown = 10
)

// progress is a bar on a terminal, and an occasional plain line elsewhere.
type progress struct {
	out         io.Writer
	bar         *progressbar.ProgressBar
	done, total int
	errors      int
	began, last time.Time
}

func newProgress(out io.Writer, total int) *progress {
	p := &progress{out: out, total: total, began: time.Now(), last: time.Now()}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && total > 0 {
		p.bar = progressbar.NewOptions(total,
			progressbar.OptionSetWriter(out), progressbar.OptionSetDescription("trials"), progressbar.OptionShowCount(),
			progressbar.OptionSetPredictTime(true), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	}
	return p
}

func (p *progress) observe(trial record.Trial) {
	if failed := trial.Transcript.Outcome == loop.Error; failed || agent.HasProcessProblem(trial.Transcript) {
		level := "warning"
		if failed {
			level = "error"
		}
		if p.errors++; p.errors <= maxErrorsShown {
			p.clear()
			fmt.Fprintln(p.out, terminal.Line(fmt.Sprintf("%s: %s/%s, %s: %s", level, trial.Suite, trial.Case, trial.Policy, trial.Transcript.Detail)))
		}
	}
	if trial.Extra {
		return
	}
	p.done++
	switch {
	case p.bar != nil:
		_ = p.bar.Add(1)
	case time.Since(p.last) >= plainLineEvery:
		p.last = time.Now()
		left := time.Since(p.began) / time.Duration(p.done) * time.Duration(p.total-p.done)
		fmt.Fprintf(p.out, "%d of %d trials, about %s left\n", p.done, p.total, left.Round(time.Second))
	}
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

func (p *progress) finish() {
	p.clear()
	fmt.Fprintf(p.out, "%d of %d trials in %s\n", p.done, p.total, time.Since(p.began).Round(100*time.Millisecond))
}
