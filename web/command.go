package web

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/config"
	"toolmend/internal/record"
)

var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// shellLine joins words so that a POSIX shell reads them back unchanged.
func shellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// commands writes the command lines that pages offer. They use this server's
// database and configuration, either of which may be absent.
type commands struct{ database, config string }

func (s *site) commands() commands {
	if _, err := os.Stat(s.ConfigFile); errors.Is(err, fs.ErrNotExist) {
		return commands{database: s.Database}
	}
	return commands{s.Database, s.ConfigFile}
}

// eval is `bin/eval` with these words, and with the flags that lead its run to this dashboard.
func (c commands) eval(words ...string) string {
	words = slices.Concat([]string{"bin/eval"}, words)
	if c.database != "" {
		words = append(words, "--db", c.database)
	}
	if c.config != "" {
		words = append(words, "--config", c.config)
	}
	return shellLine(words...)
}

// resume finishes a run.
func (c commands) resume(run record.StoredRun) string {
	return c.eval(slices.Concat([]string{"run", "--resume", run.ID}, notStored(run, run.Policies...))...)
}

// rerun runs one case again, under the settings that are stored with its run.
func (c commands) rerun(run record.StoredRun, key record.TrialKey) string {
	words := []string{"run", "--rerun", run.ID, "--suite", key.Suite, "--id", key.Case, "--model", key.Model, "--policy", key.Policy}
	return c.eval(append(words, notStored(run, policyNamed(run, key.Policy))...)...)
}

// notStored gives the words for what `eval run` never takes from a stored run,
// since they start programs: the MCP server of a suite, and an agent's command.
func notStored(run record.StoredRun, policies ...config.Policy) (words []string) {
	if run.ToolEndpoint == record.LiveTools {
		words = append(words, "--live-tools")
		for _, ref := range run.Selection.Suites {
			words = append(words, asArgument(ref))
		}
	}
	if slices.ContainsFunc(policies, func(p config.Policy) bool { return p.Agent != "" && p.Name == config.DefaultAgent }) {
		words = append(words, "--agent", "COMMAND")
	}
	return words
}

// tune looks for edits to one of a run's suites, under the arm's policy if `eval tune` can know it.
func (c commands) tune(run record.StoredRun, suite string, arm record.Arm) string {
	words := []string{"tune", asArgument(suiteRef(run.Selection.Suites, suite)), "--model", arm.Model, "--out", "tuned"}
	if _, preset := config.Preset(arm.Policy); preset || c.config != "" && policyNamed(run, arm.Policy).Agent == "" {
		words = append(words, "--policy", arm.Policy)
	}
	return c.eval(words...)
}

// asArgument keeps a path from being read as a flag.
func asArgument(ref string) string {
	if strings.HasPrefix(ref, "-") {
		return "./" + ref
	}
	return ref
}

// suiteRef finds what a run was given for a suite: its path, or the name of a bundled one.
func suiteRef(refs []string, suite string) string {
	for _, ref := range refs {
		name := path.Base(strings.ReplaceAll(ref, `\`, "/"))
		if len(refs) == 1 || name == suite || strings.TrimSuffix(name, path.Ext(name)) == suite {
			return ref
		}
	}
	return suite
}
