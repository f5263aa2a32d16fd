package main

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/bfcl"
	"toolmend/internal/dataset/generate"
	"toolmend/internal/production/logs"
	"toolmend/internal/production/redact"
	"toolmend/internal/program"
	"toolmend/internal/report"
)

// maxImportWarnings keeps a wholly damaged log from flooding the terminal.
const maxImportWarnings = 100

// importMemory is the soft limit of the heap: about twice the most that an import needs.
const importMemory = 110 << 20

type importFlags struct {
	out, as, tools, config, answers, results string
	patterns                                 []string
	all, noRedact, json                      bool
	maxPerGroup                              int
}

func newImportCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import FILE... --out CASES.jsonl",
		Short: "Turn the failed calls in logs and traces into cases",
		Long: "Turn the failed calls in logs and traces into cases, redacted, and add them to a file.\n\n" +
			"Formats are recognised by their shape: OpenAI and Ollama request/response logs, message lists,\n" +
			"LangChain, pydantic-ai and AI SDK messages, LiteLLM payloads, OpenAI batches, LangSmith runs,\n" +
			"Langfuse exports, OTLP traces and logs in JSON or protobuf, and BFCL.\n" +
			"FILE may end in .gz, and - is standard input. Importing a log again adds nothing.",
		Example: "  bin/eval import agent.jsonl --out my-tools/production.jsonl\n" +
			"  bin/eval import state.jsonl --tools tools.json --redact 'CUST-\\d+' --out failures.jsonl",
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "`file` of cases to add to")
	flags.StringVar(&f.tools, "tools", "", "`file` of tool schemas, for logs that carry none")
	flags.StringVar(&f.as, "as", "replay", "`kind` of case: replay, which starts from the logged reply, or prompt, which the model answers afresh")
	flags.BoolVar(&f.all, "all", false, "import every reply that has calls, not only the failures")
	flags.IntVar(&f.maxPerGroup, "max-per-group", 10, "most cases of one kind of failure in the file; 0, or --all without this flag, sets no cap")
	flags.StringArrayVar(&f.patterns, "redact", nil, "also redact what this `regexp` matches (repeatable)")
	flags.BoolVar(&f.noRedact, "no-redact", false, "keep personal data and secrets as they are")
	flags.StringVar(&f.config, "config", "", "configuration `file` with patterns to redact and the users' time zone (default toolmend.yaml, if there is one)")
	flags.StringVar(&f.answers, "answers", "", "BFCL's answers: a `file` or a folder")
	flags.StringVar(&f.results, "results", "", "a model's recorded BFCL results: a `file` or a folder")
	flags.BoolVar(&f.json, "json", false, "write the summary as JSON")
	cmd.MarkFlagsMutuallyExclusive("redact", "no-redact")
	return cmd
}

func (f *importFlags) run(cmd *cobra.Command, files []string) error {
	if err := f.check(files); err != nil {
		return err
	}
	warnings := 0
	warnOf := func(err error) {
		if warnings++; warnings <= maxImportWarnings {
			warn(cmd, "%v", err)
		} else if warnings == maxImportWarnings+1 {
			warn(cmd, "further warnings are only counted")
		}
	}
	if f.answers != "" || f.results != "" || bfcl.IsQuestionFile(files[0]) {
		return f.importBFCL(cmd, files, warnOf)
	}
	importer, err := f.importer(cmd, warnOf)
	if err != nil {
		return err
	}
	program.LimitHeap(importMemory)
	_, statErr := os.Stat(f.out)
	added, err := dataset.AppendAll(f.out, importer.Cases(readLogs(cmd, files)))
	if err != nil {
		return err
	}
	summary := importer.Summary()
	// The other files of the suite may hold some of the cases.
	summary.Cases.Existing += summary.Cases.Added - added
	summary.Cases.Added = added
	err = f.checkReading(cmd, summary.Reading)
	if err != nil && errors.Is(statErr, os.ErrNotExist) {
		err = errors.Join(err, os.Remove(f.out))
	}
	return errors.Join(f.report().WriteLogs(cmd.OutOrStdout(), summary), err)
}

func (f *importFlags) report() report.Import {
	return report.Import{Out: f.out, MaxPerGroup: f.maxPerGroup, AsPrompt: f.as == "prompt", Redacted: !f.noRedact, JSON: f.json}
}

// check finds what would stop the import before any log is read.
func (f *importFlags) check(files []string) error {
	if f.out == "" {
		return errors.New("name the file to add the cases to, such as --out failures.jsonl")
	}
	if f.as != "replay" && f.as != "prompt" {
		return fmt.Errorf("--as is replay or prompt, not %.40q", f.as)
	}
	if f.as == "prompt" && f.results != "" {
		return errors.New("BFCL's results are replays: leave out --results to import its questions as prompts")
	}
	if f.maxPerGroup < 0 {
		return errors.New("--max-per-group cannot be negative")
	}
	out, _ := os.Stat(f.out)
	for _, file := range files {
		switch info, err := os.Stat(file); {
		case file == "-":
		case err != nil:
			return err
		case info.IsDir():
			return fmt.Errorf("%s is a folder: name the logs in it", file)
		case os.SameFile(info, out):
			return fmt.Errorf("%s is both a log and the file of cases", file)
		}
	}
	return dataset.CheckAppend(f.out)
}

func (f *importFlags) importer(cmd *cobra.Command, warnOf func(error)) (*logs.Importer, error) {
	options := logs.ImportOptions{All: f.all, AsPrompt: f.as == "prompt", MaxPerGroup: f.maxPerGroup, Warn: warnOf}
	if f.all && !cmd.Flags().Changed("max-per-group") {
		options.MaxPerGroup = 0
	}
	settings, err := config.Load(f.config)
	options.Zone = settings.Zone()
	if err == nil && !f.noRedact {
		options.Redact, err = redact.New(slices.Concat(settings.Redact, f.patterns)...)
	}
	if err == nil && f.tools != "" {
		options.Tools, err = dataset.LoadTools(f.tools)
	}
	if err != nil {
		return nil, err
	}
	importer := logs.NewImporter(options)
	// A file that is missing or empty has no cases, and one that is damaged has been refused.
	if _, err := os.Stat(f.out); err == nil {
		suite, err := dataset.Open(f.out)
		if err != nil {
			return nil, err
		}
		for c, err := range suite.Cases() {
			if err == nil {
				importer.Has(c)
			}
		}
	}
	return importer, nil
}

// checkReading fails an import that could check nothing.
func (f *importFlags) checkReading(cmd *cobra.Command, reading logs.Reading) error {
	const advice = "the log has no tool schemas for %s: give them with --tools %s"
	// The suite's tools are only suggested: under the wrong ones, every call would fail.
	tools := filepath.Join(filepath.Dir(f.out), generate.ToolsFile)
	if _, err := os.Stat(tools); err != nil {
		tools = "FILE"
	}
	switch unchecked := english.Plural(reading.Unchecked, "reply", "replies"); {
	case reading.Unchecked > 0 && reading.Calls == 0:
		return fmt.Errorf(advice, unchecked, shellWord(tools))
	case reading.Unchecked > 0:
		warn(cmd, advice, unchecked, shellWord(tools))
	case reading.Skipped[logs.Damaged] > 0 && reading.Read == 0:
		return errors.New("no reply could be read: the warnings name the damage")
	case reading.Skipped[logs.NoContent] > 0 && reading.Read == 0:
		return errors.New("the log holds no replies; for traces, switch on the recording of message content, and import their log events too")
	case reading.PartlyRead > 0 && reading.Calls == 0:
		return errors.New("the log's calls are in no known form; see eval import --help")
	case reading.Records == 0:
		warn(cmd, "the log is empty")
	case reading.Read == 0:
		return errors.New("no record holds a model's reply in a known format; see eval import --help")
	}
	return nil
}

func readLogs(cmd *cobra.Command, files []string) iter.Seq2[logs.Record, error] {
	return func(yield func(logs.Record, error) bool) {
		var reader logs.Reader
		more := true
		for i := 0; more && i < len(files); i++ {
			err := withLog(cmd, files[i], func(log io.Reader) {
				for record, err := range reader.Read(log, files[i]) {
					if err != nil {
						// What came before the damage is still worth having.
						record = logs.Damage(err)
					}
					if more = yield(record, cmd.Context().Err()); !more {
						return
					}
				}
			})
			more = more && (err == nil || yield(logs.Record{}, err))
		}
	}
}

func withLog(cmd *cobra.Command, path string, read func(io.Reader)) error {
	if path == "-" {
		read(cmd.InOrStdin())
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var log io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if log, err = gzip.NewReader(file); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	read(log)
	return nil
}

// importBFCL takes every result as it is: the benchmark is public, and a cap would change its score.
func (f *importFlags) importBFCL(cmd *cobra.Command, files []string, warnOf func(error)) error {
	var summary report.BFCLSummary
	added, err := dataset.AppendAll(f.out, func(yield func(*dataset.Case, error) bool) {
		for c, err := range bfcl.Cases(files, f.answers, f.results) {
			if err != nil {
				summary.Skipped++
				warnOf(err)
			} else if summary.Cases.Found++; !yield(c, cmd.Context().Err()) {
				return
			}
		}
		if summary.Cases.Found == 0 {
			yield(nil, errors.New("these BFCL files gave no case"))
		}
	})
	if err != nil {
		return err
	}
	summary.Cases.Added, summary.Cases.Existing = added, summary.Cases.Found-added
	if summary.Cases.Existing > 0 && f.results != "" {
		warn(cmd, "results keep BFCL's ids, so each model's belong in a file of their own")
	}
	return f.report().WriteBFCL(cmd.OutOrStdout(), summary)
}
