package store

import "toolmend/internal/metrics"

type clusterKey struct{ runCase, arm int64 }

// cluster is the sum of a case's repeats in one arm, before and after a batch.
type cluster struct {
	key             clusterKey
	replay, changed bool
	old, updated    metrics.Tally
}

func (b *batch) cluster(key clusterKey, replay bool) (*cluster, error) {
	if c := b.clusters[key]; c != nil {
		return c, nil
	}
	c := &cluster{key: key, replay: replay}
	var tally []byte
	_, err := b.tx.scan(`SELECT tally FROM case_tallies WHERE run_case = ? AND arm = ?`, []any{key.runCase, key.arm}, &tally)
	if err != nil {
		return nil, err
	}
	c.old, err = decode(tally, (*codec).tally)
	c.updated.Add(c.old)
	b.clusters[key] = c
	return c, err
}

type totalsKey struct {
	arm  int64
	kind CaseKind
}

func (b *batch) flushRollups() error {
	changes := map[totalsKey]*metrics.Totals{}
	for _, c := range b.clusters {
		if !c.changed {
			continue
		}
		err := b.tx.exec(`REPLACE INTO case_tallies VALUES (?, ?, ?)`, c.key.runCase, c.key.arm, encode(&c.updated, (*codec).tally))
		if err != nil {
			return err
		}
		key := totalsKey{c.key.arm, kindOf(c.replay)}
		if changes[key] == nil {
			changes[key] = &metrics.Totals{}
		}
		changes[key].ReplaceCase(c.old, c.updated)
	}
	offered := map[choice]bool{}
	for key, change := range changes {
		for tool, toolChange := range change.Tools {
			if err := b.updateTool(key, tool, toolChange, offered); err != nil {
				return err
			}
		}
		change.Tools = nil
		if err := b.updateArm(key, change); err != nil {
			return err
		}
	}
	return addChoices(b.tx, b.run, offered)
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

// updateTool also notes the tool and its fields in offered, where they are new.
func (b *batch) updateTool(key totalsKey, tool string, change *metrics.ToolTotals, offered map[choice]bool) error {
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
		offered[choice{dimension: byTool, value: tool}] = true
	}
	for field := range change.Fields {
		if _, known := totals.Fields[field]; !known {
			offered[choice{dimension: byField, tool: tool, value: field}] = true
		}
	}
	totals.Merge(*change)
	return b.tx.exec(`INSERT INTO tool_totals (arm, tool, `+column+`) VALUES (?1, ?2, ?3)
		ON CONFLICT DO UPDATE SET `+column+` = ?3`, key.arm, tool, encode(&totals, (*codec).toolTotals))
}
