package runner

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"toolmend/internal/contract/mcp"
	"toolmend/internal/dataset"
	"toolmend/internal/record"
)

// useServers passes on what has changed in the suites' MCP servers and, under
// --live-tools, has them answer calls. The user must have named the suites.
func (p *planner) useServers(suites []*dataset.Suite) error {
	for _, suite := range suites {
		for _, warning := range suite.Warnings {
			tell(p.Warn, "%s: %s", suite.Name, warning)
		}
		if suite.MCP != nil && p.ToolEndpoint == record.LiveTools {
			if p.job.servers == nil {
				p.job.servers = map[string]*mcp.Client{}
			}
			p.job.servers[suite.Name] = &mcp.Client{Config: *suite.MCP}
		}
	}
	if p.ToolEndpoint == record.LiveTools && p.job.servers == nil {
		return errors.New(`--live-tools needs a suite with "mcp" in its suite.yaml; eval init --mcp makes one`)
	}
	return nil
}

// reopen is openRecorded for a run that goes on to call models. Only a suite that
// the user also named, as an argument or in defaults.suites, reaches its MCP server.
func (p *planner) reopen(from record.Run) (suites []*dataset.Suite, gone []string, err error) {
	wasLive, live := from.ToolEndpoint == record.LiveTools, p.ToolEndpoint == record.LiveTools
	if wasLive && p.ToolEndpoint == "" {
		return nil, nil, errors.New("its calls went to an MCP server: add --live-tools, and name the suite")
	}
	if suites, gone, err = openRecorded(from.Selection.Suites); err != nil {
		return nil, nil, err
	}
	named := slices.Concat(p.Selection.Suites, p.Config.Defaults.Suites)
	for i, suite := range suites {
		switch {
		case suite.MCP == nil:
		case slices.ContainsFunc(named, func(ref string) bool { return sameFile(ref, suite.Path) || sameFile(ref, suite.Folder) }):
			if suites[i], err = dataset.OpenNamed(suite.Path); err != nil {
				return nil, nil, err
			}
		case live:
			return nil, nil, fmt.Errorf("only a suite that you name may start its MCP server: add %s to the command", suite.Path)
		default:
			tell(p.Note, "tools: as the MCP server last listed them; `eval lint %s` lists them afresh", suite.Path)
		}
	}
	return suites, gone, p.useServers(suites)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (j *Job) stopServers() {
	for _, server := range j.servers {
		server.Close()
	}
}
