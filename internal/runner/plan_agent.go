package runner

import (
	"fmt"

	"toolmend/internal/config"
	"toolmend/internal/jsonval"
	"toolmend/internal/runner/agent"
)

// agentName is the policy name under which the request's Agent is reported: its
// name in the configuration, or else the default.
func (p *planner) agentName() string {
	if _, named := p.Config.Agents[p.Agent]; named {
		return p.Agent
	}
	return config.DefaultAgent
}

// withAgent adds the request's agent, if it has one, to the policies to run.
func (p *planner) withAgent(policies []string) []string {
	if p.Agent == "" {
		return policies
	}
	return distinct(append(policies, p.agentName()))
}

// agentPolicy finds the command of an agent, and returns the policy that stands
// for it. A command comes only from the user's flag or file, never from a stored
// run, which keeps just its hash: a command line may hold keys.
func (p *planner) agentPolicy(name string) (_ config.Policy, found bool) {
	command := agent.Command{Line: p.Config.Agents[name], Dir: p.Config.Dir, Timeout: p.Connection.Timeout}
	if p.Agent != "" && p.Agent != name && p.agentName() == name {
		command.Line, command.Dir = p.Agent, ""
	}
	if command.Line == "" {
		return config.Policy{}, false
	}
	p.job.agents[name] = command
	return config.Policy{Name: name, Agent: jsonval.Hash([]byte(command.Line))}, true
}

func errNoCommand(name string) error {
	if name == config.DefaultAgent {
		return fmt.Errorf("the policy %q needs its command, which no run stores: give it with --agent", name)
	}
	return fmt.Errorf("the agent %q is not among the agents of the configuration", name)
}

// resumeAgents finds the commands of a stored run's agents, which must be the same ones.
func (p *planner) resumeAgents(policies []config.Policy) error {
	for _, then := range policies {
		if then.Agent == "" {
			continue
		}
		if now, found := p.agentPolicy(then.Name); !found {
			return errNoCommand(then.Name)
		} else if now.Agent != then.Agent {
			return fmt.Errorf("the command of the agent %q has changed since it began", then.Name)
		}
	}
	return nil
}
