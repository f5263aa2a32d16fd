package store

import "context"

// likeRun is the condition that run r is like the run whose id is parameter 5:
// it took the same cases, or chose them in the same way, and has a model and
// policy in common. An empty id lets every run pass.
const likeRun = `(?5 = '' OR EXISTS (SELECT 1 FROM runs shown WHERE shown.uid = ?5
	AND (r.cases_hash = shown.cases_hash OR r.record -> '$.selection' = shown.record -> '$.selection')
	AND EXISTS (SELECT 1 FROM arms a CROSS JOIN arms b ON b.run = r.id AND b.model = a.model AND b.policy = a.policy WHERE a.run = shown.id)))`

// narrowSchemas replaces each run's hash of all its tools by the specs of one
// tool, so that an edit of another tool is no change. An empty tool changes nothing.
func narrowSchemas(ctx context.Context, q querier, runs []trendRun, tool string) error {
	if tool == "" {
		return nil
	}
	specs := map[string]string{}
	for i, run := range runs {
		if _, known := specs[run.tools]; !known {
			found, err := allRows(ctx, q, scanOne[string], `SELECT coalesce(group_concat(DISTINCT spec.value ORDER BY spec.value), '')
				FROM tool_names n CROSS JOIN run_tool_sets rs ON rs.run = ?1 AND rs.tool_set = n.tool_set
				CROSS JOIN tool_sets ts ON ts.id = n.tool_set CROSS JOIN json_each(ts.specs) spec
				WHERE n.tool = ?2 AND spec.value ->> '$.function.name' = ?2`, run.key, tool)
			if err != nil {
				return err
			}
			specs[run.tools] = found[0]
		}
		runs[i].tools = specs[run.tools]
	}
	return nil
}
