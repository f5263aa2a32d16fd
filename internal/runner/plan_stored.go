package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/dataset"
	"toolmend/internal/record"
	"toolmend/internal/runner/execute"
	"toolmend/internal/store"
)

// Stored is a run that another builds on, and the store that holds it.
type Stored struct {
	Store *store.Store
	Run   record.StoredRun
}

// inherit takes from a stored run the settings that the request leaves open, and
// returns the names of the models and policies to run.
func (p *planner) inherit(from record.Run) (models, policies []string) {
	p.run.Repeat, p.run.Seed = cmp.Or(p.Repeat, from.Repeat), *cmp.Or(p.Seed, &from.Seed)
	p.run.ToolEndpoint = cmp.Or(p.run.ToolEndpoint, execute.WithoutSecrets(from.ToolEndpoint))
	for _, arm := range from.Arms() {
		models, policies = append(models, arm.Model), append(policies, arm.Policy)
	}
	return firstGiven(p.Models, models), firstGiven(p.Policies, policies)
}

// inheritEndpoint executes calls where the stored run did, unless the request names an endpoint.
func (p *planner) inheritEndpoint(from record.Run) error {
	if p.ToolEndpoint != "" || from.ToolEndpoint == "" {
		return nil
	}
	if strings.Contains(from.ToolEndpoint, execute.Hidden) {
		return fmt.Errorf("the key of the tool endpoint %s is not stored: give --tool-endpoint again", from.ToolEndpoint)
	}
	p.job.toolEndpoint = from.ToolEndpoint
	p.notef("calls are executed at %s, as in run %s", execute.WithoutSecrets(from.ToolEndpoint), from.ID)
	return nil
}

// inheritSelection takes the stored run's tags, ids and limit, unless the request has its own.
func (p *planner) inheritSelection(from record.Run) {
	if !p.Selection.Narrows() {
		from.Selection.Suites = p.run.Selection.Suites
		p.run.Selection = from.Selection
	}
}

// selectStored selects among cases that came from a stored run, and so have passed its selection already.
func (p *planner) selectStored(from record.Run, cases Cases) error {
	p.run.Clocks = from.Clocks
	err := p.selectCases(cases)
	p.inheritSelection(from)
	return err
}

// reopenSuites opens a stored run's suites for a rerun or a resume. It starts a suite's
// MCP server only if the user named that suite, as an argument or in defaults.suites.
func (p *planner) reopenSuites(from record.Run) (suites []*dataset.Suite, gone []string, err error) {
	wasLive, live := from.ToolEndpoint == record.LiveTools, p.ToolEndpoint == record.LiveTools
	if wasLive && p.ToolEndpoint == "" {
		return nil, nil, errors.New("its calls went to an MCP server: add --live-tools, and name the suite")
	}
	if suites, gone, err = openStoredSuites(from.Selection.Suites); err != nil {
		return nil, nil, err
	}
	named := slices.Concat(p.Selection.Suites, p.Config.Defaults.Suites)
	for i, suite := range suites {
		switch {
		case suite.MCP == nil:
		case slices.ContainsFunc(named, suite.IsAt):
			if suites[i], err = dataset.OpenNamed(suite.Path); err != nil {
				return nil, nil, err
			}
		case live:
			return nil, nil, fmt.Errorf("only a suite that you name may start its MCP server: add %s to the command", suite.Path)
		default:
			p.notef("tools: as the MCP server last listed them; `eval lint %s` lists them afresh", suite.Path)
		}
	}
	return suites, gone, p.useServers(suites)
}
