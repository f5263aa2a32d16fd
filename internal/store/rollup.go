package store

import (
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

type clusterKey struct{ runCase, arm int64 }

// cluster is a case's repeats in one arm: their stored sum, and what a batch adds to it.
type cluster struct {
	key    clusterKey
	replay bool
	stored metrics.Tally
	added  []trialRow
}

func (b *batch) cluster(key clusterKey, replay bool) (*cluster, error) {
	if c := b.clusters[key]; c != nil {
		return c, nil
	}
	c := &cluster{key: key, replay: replay}
	b.clusters[key] = c
	var tally []byte
	found, err := b.tx.scan(`SELECT tally FROM case_tallies WHERE run_case = ? AND arm = ?`, []any{key.runCase, key.arm}, &tally)
	if found {
		c.stored, err = decode(tally, (*codec).tally)
	}
	return c, err
}

// sum gives the cluster's new tally, and its encoding.
func (c *cluster) sum() (sum metrics.Tally, encoded []byte) {
	if c.stored.Trials == 0 && len(c.added) == 1 {
		return c.added[0].Tally, c.added[0].tally
	}
	sum.Add(c.stored)
	for _, row := range c.added {
		sum.Add(row.Tally)
	}
	return sum, encode(&sum, (*codec).tally)
}

type totalsKey struct {
	arm  int64
	kind record.CaseKind
}

func (b *batch) flushRollups() error {
	changes := map[totalsKey]*metrics.Totals{}
	for _, c := range b.clusters {
		if len(c.added) == 0 {
			continue
		}
		sum, encoded := c.sum()
		if err := b.tx.exec(`REPLACE INTO case_tallies VALUES (?, ?, ?)`, c.key.runCase, c.key.arm, encoded); err != nil {
			return err
		}
		key := totalsKey{c.key.arm, kindOf(c.replay)}
		if changes[key] == nil {
			changes[key] = &metrics.Totals{}
		}
		changes[key].ReplaceCase(c.stored, sum)
	}
	choices := map[choice]bool{}
	for key, change := range changes {
		for tool, toolChange := range change.Tools {
			if err := b.updateTool(key, tool, toolChange, choices); err != nil {
				return err
			}
		}
		change.Tools = nil
		if err := b.updateArm(key, change); err != nil {
			return err
		}
	}
	return addChoices(b.tx, b.run, choices)
}

func (b *batch) updateArm(key totalsKey, change *metrics.Totals) error {
	column := string(key.kind)
	var stored []byte
	if _, err := b.tx.scan(`SELECT `+column+` FROM arms WHERE id = ?`, []any{key.arm}, &stored); err != nil {
		return err
	}
	totals, err := decode(stored, (*codec).totals)
	if err != nil {
		return err
	}
	totals.Merge(*change)
	return b.tx.exec(`UPDATE arms SET `+column+` = ? WHERE id = ?`, encode(&totals, (*codec).totals), key.arm)
}

// updateTool also adds a new tool or field to choices.
func (b *batch) updateTool(key totalsKey, tool string, change *metrics.ToolTotals, choices map[choice]bool) error {
	column := string(key.kind)
	var stored []byte
	if _, err := b.tx.scan(`SELECT `+column+` FROM tool_totals WHERE arm = ? AND tool = ?`, []any{key.arm, tool}, &stored); err != nil {
		return err
	}
	totals, err := decode(stored, (*codec).toolTotals)
	if err != nil {
		return err
	}
	if stored == nil {
		choices[choice{dimension: byTool, value: tool}] = true
	}
	for field := range change.Fields {
		if _, known := totals.Fields[field]; !known {
			choices[choice{dimension: byField, tool: tool, value: field}] = true
		}
	}
	totals.Merge(*change)
	return b.tx.exec(`INSERT INTO tool_totals (arm, tool, `+column+`) VALUES (?1, ?2, ?3)
		ON CONFLICT DO UPDATE SET `+column+` = ?3`, key.arm, tool, encode(&totals, (*codec).toolTotals))
}
