package store

import (
	"context"
	"database/sql"

	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// kindOf also names the column that holds the totals of such cases.
func kindOf(replay bool) record.CaseKind {
	if replay {
		return record.ReplayCases
	}
	return record.PromptCases
}

// mergeKinds decodes the prompt and replay columns that kind covers, as one sum.
func mergeKinds[T any](kind record.CaseKind, prompt, replay []byte, layout func(*codec, *T), merge func(*T, T)) (T, error) {
	switch {
	case kind == record.ReplayCases:
		return decode(replay, layout)
	case kind == record.PromptCases || len(replay) == 0:
		return decode(prompt, layout)
	}
	sum, err := decode(prompt, layout)
	if err != nil {
		return sum, err
	}
	more, err := decode(replay, layout)
	merge(&sum, more)
	return sum, err
}

// Results gives the rates of each model and policy that has trials of that
// kind, in the order in which the run names them.
func (s *Store) Results(ctx context.Context, runID string, kind record.CaseKind) ([]metrics.Result, error) {
	return s.ResultsFor(ctx, runID, kind, record.Detail{})
}

// chosenArms keeps the arms of run ?1 that have model ?2 and policy ?3. An empty one keeps all.
const chosenArms = `a.run = ?1 AND ?2 IN ('', a.model) AND ?3 IN ('', a.policy)`

// ResultsFor is Results narrowed by detail. The figures that remain are the same.
func (s *Store) ResultsFor(ctx context.Context, runID string, kind record.CaseKind, detail record.Detail) ([]metrics.Result, error) {
	type arm struct {
		armName
		id          int64
		constrained bool
		totals      metrics.Totals
	}
	results := []metrics.Result{}
	err := s.read(ctx, func(q querier) error {
		key, err := findKey(ctx, q, runID)
		if err != nil {
			return err
		}
		arms, err := allRows(ctx, q, func(rows *sql.Rows) (a arm, err error) {
			var prompt, replay []byte
			if err = rows.Scan(&a.id, &a.model, &a.policy, &a.constrained, &prompt, &replay); err == nil {
				a.totals, err = mergeKinds(kind, prompt, replay, (*codec).totals, (*metrics.Totals).Merge)
			}
			return a, err
		}, `SELECT id, model, policy, constrained, prompt, replay FROM arms a WHERE `+chosenArms+` ORDER BY id`, key, detail.Model, detail.Policy)
		if err != nil {
			return err
		}
		var tools map[int64]map[string]*metrics.ToolTotals
		var misses map[int64][]metrics.MissCount
		if !detail.None {
			if misses, err = loadMisses(ctx, q, key, kind, detail); err != nil {
				return err
			}
			if tools, err = loadTools(ctx, q, key, kind, detail); err != nil {
				return err
			}
		}
		for _, a := range arms {
			if a.totals.Trials == 0 {
				continue
			}
			a.totals.Tools = tools[a.id]
			result := a.totals.Result(a.model, a.policy)
			result.Constrained, result.Misses = a.constrained, append(result.Misses, misses[a.id]...)
			results = append(results, result)
		}
		return nil
	})
	return results, err
}

// loadTools gives each arm's totals by tool.
func loadTools(ctx context.Context, q querier, run runKey, kind record.CaseKind, detail record.Detail) (map[int64]map[string]*metrics.ToolTotals, error) {
	tools := map[int64]map[string]*metrics.ToolTotals{}
	var arm int64
	var tool string
	var prompt, replay sql.RawBytes
	return tools, eachRow(ctx, q, func(rows *sql.Rows) error {
		if err := rows.Scan(&arm, &tool, &prompt, &replay); err != nil {
			return err
		}
		if (kind == record.PromptCases && len(prompt) == 0) || (kind == record.ReplayCases && len(replay) == 0) {
			return nil
		}
		totals, err := mergeKinds(kind, prompt, replay, (*codec).toolTotals, (*metrics.ToolTotals).Merge)
		if tools[arm] == nil {
			tools[arm] = map[string]*metrics.ToolTotals{}
		}
		tools[arm][tool] = &totals
		return err
	}, `SELECT tt.arm, tt.tool, tt.prompt, tt.replay
		FROM choices c CROSS JOIN arms a ON a.run = c.run CROSS JOIN tool_totals tt ON tt.tool = c.value AND tt.arm = a.id
		WHERE `+chosenArms+` AND c.run = ?1 AND c.dimension = ?4 AND ?5 IN ('', c.value)`, run, detail.Model, detail.Policy, byTool, detail.Tool)
}
