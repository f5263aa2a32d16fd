package web

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"

	"toolmend/internal/config"
	"toolmend/internal/gate"
	"toolmend/internal/jsonval"
	"toolmend/internal/metrics"
	"toolmend/internal/store"
)

// memoSize is enough for the few comparisons that a team keeps coming back to.
const memoSize = 32

// memo keeps results by key. The zero value is empty. Its values are shared, and must not be changed.
type memo[V any] struct {
	mu     sync.Mutex
	values map[string]V
}

func (m *memo[V]) get(key string, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	value, known := m.values[key]
	m.mu.Unlock()
	if known {
		return value, nil
	}
	value, err := compute()
	if err != nil {
		return value, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || len(m.values) >= memoSize {
		m.values = map[string]V{}
	}
	m.values[key] = value
	return value, nil
}

// pairings are the only figures that read every case of a run and not its
// roll-ups, so they are kept until either run changes.
type pairings struct {
	rows   memo[gate.Comparison]
	runs   memo[gate.Verdict]
	rights memo[map[gate.Arm]metrics.Difference]
	trials memo[[2][]gate.CountedTrial]
}

// progress changes whenever a run's figures can have.
func progress(run store.Run) string {
	return fmt.Sprintf("%q %s %d %d %t %d\n", run.ID, run.Status, run.Done, run.Errors, run.Pruned, run.UpdatedAt.UnixMicro())
}

func (s *site) pairRows(ctx context.Context, baseRun store.Run, base gate.Arm, run store.Run, next gate.Arm, options gate.Options) (gate.Comparison, error) {
	key := fmt.Sprintf("%s%s%q%v", progress(baseRun), progress(run), []string{base.Model, base.Policy, next.Model, next.Policy}, options)
	return s.pairings.rows.get(key, func() (gate.Comparison, error) {
		return gate.Compare(ctx, gate.Row{Side: s.side(baseRun), Arm: base}, gate.Row{Side: s.side(run), Arm: next}, options)
	})
}

func (s *site) pairRightRates(ctx context.Context, sc scope, pick metrics.Result, others []metrics.Result) (map[gate.Arm]metrics.Difference, error) {
	var bases []gate.Arm
	for _, other := range others {
		bases = append(bases, armOf(other))
	}
	return s.pairings.rights.get(fmt.Sprintf("%s%q%#v%#v", progress(sc.run), sc.kind, armOf(pick), bases), func() (map[gate.Arm]metrics.Difference, error) {
		return gate.CompareRight(ctx, gate.Row{Side: s.side(sc.run), Arm: armOf(pick)}, bases, sc.kind)
	})
}

func (s *site) pairTrials(ctx context.Context, base, next gate.Row, kind store.CaseKind, rate metrics.Measure) ([2][]gate.CountedTrial, error) {
	key := fmt.Sprintf("%s%s%q", progress(base.Run), progress(next.Run), []string{base.Model, base.Policy, next.Model, next.Policy, string(kind), string(rate)})
	return s.pairings.trials.get(key, func() ([2][]gate.CountedTrial, error) { return gate.PairedTrials(ctx, base, next, kind, rate) })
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

func (s *site) pairRuns(ctx context.Context, base, run store.Run, kind store.CaseKind, settings config.Gate) (gate.Verdict, error) {
	return s.pairings.runs.get(progress(base)+progress(run)+string(kind)+jsonval.Encode(settings), func() (gate.Verdict, error) {
		return gate.Judge(ctx, new(s.side(base)), s.side(run), settings, gate.Options{Kind: kind, Reasons: flipsOfRuns})
	})
}

func (s *site) side(run store.Run) gate.Side { return gate.Side{Store: s.Store, Run: run} }
