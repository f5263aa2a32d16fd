package runner

import (
	"errors"

	"toolmend/internal/contract/mcp"
	"toolmend/internal/dataset"
	"toolmend/internal/record"
)

// useServers reports the warnings of the suites' MCP servers. Under --live-tools it
// also makes a client for each server. The user must have named the suites.
func (p *planner) useServers(suites []*dataset.Suite) error {
	for _, suite := range suites {
		for _, warning := range suite.Warnings {
			p.warnf("%s: %s", suite.Name, warning)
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

func (j *Job) stopServers() {
	for _, server := range j.servers {
		server.Close()
	}
}
