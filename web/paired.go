package web

import (
	"context"
	"fmt"
	"sync"

	"toolmend/internal/gate"
	"toolmend/internal/store"
)

// memoSize is enough for the few comparisons that a team keeps coming back to.
const memoSize = 16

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
	rows memo[gate.Comparison]
	runs memo[gate.Verdict]
}

// progress changes whenever a run's figures can have.
func progress(run store.Run) string {
	return fmt.Sprintf("%q %s %d %d %t %d\n", run.ID, run.Status, run.Done, run.Errors, run.Pruned, run.UpdatedAt.UnixMicro())
}

func (s *site) pairRows(ctx context.Context, baseRun store.Run, base gate.Arm, run store.Run, next gate.Arm, kind store.CaseKind) (gate.Comparison, error) {
	key := fmt.Sprintf("%s%s%q", progress(baseRun), progress(run), []string{base.Model, base.Policy, next.Model, next.Policy, string(kind)})
	return s.pairings.rows.get(key, func() (gate.Comparison, error) {
		return gate.Compare(ctx, gate.Row{Side: s.side(baseRun), Arm: base}, gate.Row{Side: s.side(run), Arm: next}, gate.Options{Kind: kind})
	})
}

func (s *site) pairRuns(ctx context.Context, base, run store.Run, kind store.CaseKind) (gate.Verdict, error) {
	return s.pairings.runs.get(progress(base)+progress(run)+string(kind), func() (gate.Verdict, error) {
		return gate.Judge(ctx, new(s.side(base)), s.side(run), s.Config.Gate, gate.Options{Kind: kind})
	})
}

func (s *site) side(run store.Run) gate.Side { return gate.Side{Store: s.Store, Run: run} }
