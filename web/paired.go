package web

import (
	"context"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"toolmend/internal/config"
	"toolmend/internal/gate"
	"toolmend/internal/jsonval"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// keptComparisons is enough for the few that a team keeps coming back to.
const keptComparisons = 64

// cached keeps a comparison until one of its runs changes, since comparisons
// read every case of a run and not its roll-ups. inputs are all else that it
// depends on. The result is shared, and must not be changed.
func cached[V any](s *site, runs []record.StoredRun, inputs []any, compute func() (V, error)) (value V, err error) {
	key := fmt.Sprintf("%T %#v", value, inputs)
	for _, run := range runs {
		key += fmt.Sprintf("\n%q %s %d %d %t %d", run.ID, run.Status, run.Done, run.Errors, run.Pruned, run.UpdatedAt.UnixMicro())
	}
	if kept, ok := s.comparisons.Get(key); ok {
		return kept.(V), nil
	}
	if value, err = compute(); err == nil {
		s.comparisons.Add(key, value)
	}
	return value, err
}

func (s *site) pairRuns(ctx context.Context, base, run record.StoredRun, kind record.CaseKind, settings config.Gate) (gate.Verdict, error) {
	return cached(s, []record.StoredRun{base, run}, []any{kind, jsonval.Encode(settings)}, func() (gate.Verdict, error) {
		return gate.Judge(ctx, new(s.side(base)), s.side(run), settings, gate.Options{Kind: kind, Reasons: flipsOfRuns})
	})
}

func (s *site) pairRows(ctx context.Context, base, next gate.Row, kind record.CaseKind) (gate.Comparison, error) {
	return cached(s, []record.StoredRun{base.Run, next.Run}, []any{base.Arm, next.Arm, kind}, func() (gate.Comparison, error) {
		return gate.Compare(ctx, base, next, gate.Options{Kind: kind, Reasons: reasonsOfRows})
	})
}

func (s *site) pairRightRates(ctx context.Context, next gate.Row, bases []gate.Arm, kind record.CaseKind) (map[gate.Arm]metrics.Difference, error) {
	return cached(s, []record.StoredRun{next.Run}, []any{next.Arm, bases, kind}, func() (map[gate.Arm]metrics.Difference, error) {
		return gate.CompareRight(ctx, next, bases, kind)
	})
}

func (s *site) pairTrials(ctx context.Context, base, next gate.Row, kind record.CaseKind, rate metrics.Measure) ([2][]gate.CountedTrial, error) {
	return cached(s, []record.StoredRun{base.Run, next.Run}, []any{base.Arm, next.Arm, kind, rate}, func() ([2][]gate.CountedTrial, error) {
		return gate.PairedTrials(ctx, base, next, kind, rate)
	})
}

// gateSettings reads the configuration as it is now, since `eval run` does too.
func (s *site) gateSettings() (config.Gate, error) {
	path := s.commands().config
	if path == "" {
		return config.Gate{}, nil
	}
	file, err := config.Load(path)
	if err != nil {
		return file.Gate, echo.NewHTTPError(http.StatusUnprocessableEntity, "the gate's limits cannot be read: "+err.Error())
	}
	return file.Gate, nil
}

func (s *site) side(run record.StoredRun) gate.Side { return gate.Side{Store: s.Store, Run: run} }

func (s *site) row(run record.StoredRun, arm gate.Arm) gate.Row {
	return gate.Row{Side: s.side(run), Arm: arm}
}
