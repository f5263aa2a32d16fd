package web

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"toolmend/internal/backend"
	"toolmend/internal/record"
	"toolmend/internal/store"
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

// rerun runs one case again, under the settings that the run had.
func (c commands) rerun(run store.Run, key record.TrialKey) string {
	words := slices.Concat([]string{"run"}, suiteRefs(run.Selection.Suites, key.Suite),
		[]string{"--id", key.Case, "--model", key.Model, "--policy", key.Policy})
	number := func(flag string, value, usual int) {
		if value != usual {
			words = append(words, flag, strconv.Itoa(value))
		}
	}
	options := modelNamed(run, key.Model).Options
	number("--repeat", run.Repeat, 1)
	number("--seed", run.Seed, 1)
	if options.Temperature != 0 {
		words = append(words, "--temperature", strconv.FormatFloat(options.Temperature, 'f', -1, 64))
	}
	if options.MaxTokens != 0 {
		number("--max-tokens", options.MaxTokens, backend.DefaultMaxTokens)
	}
	number("--num-ctx", options.NumCtx, 0)
	if options.Think != nil {
		words = append(words, "--think="+strconv.FormatBool(*options.Think))
	}
	return c.eval(words...)
}

// suiteRefs finds what the run was given for a suite. Where no name tells, all will do.
func suiteRefs(refs []string, suite string) []string {
	if len(refs) == 0 {
		refs = []string{suite}
	}
	var matching, all []string
	for _, ref := range refs {
		name := path.Base(strings.ReplaceAll(ref, `\`, "/"))
		if strings.HasPrefix(ref, "-") {
			ref = "./" + ref
		}
		if all = append(all, ref); name == suite || strings.TrimSuffix(name, path.Ext(name)) == suite {
			matching = append(matching, ref)
		}
	}
	if len(matching) > 0 {
		return matching
	}
	return all
}

func joinNumbers(numbers []int) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = strconv.Itoa(n)
	}
	return strings.Join(words, ", ")
}
