// Package bfcl turns the files of the Berkeley Function Calling Leaderboard
// into cases: questions give the tools and conversation, answers give the
// expectation, and a model's recorded results give the reply to replay.
package bfcl

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// IsQuestionFile reports whether a file's first record is a BFCL question. It is
// false for a pipe, which could not be read a second time.
func IsQuestionFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := textfile.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const longestQuestion = 1 << 20
	for first, err := range textfile.Records(io.LimitReader(file, longestQuestion), path) {
		return err == nil && Detect(first.JSON)
	}
	return false
}

// Detect reports whether a record is a BFCL question.
func Detect(record jsonval.Raw) bool {
	question := record.Get("question")
	return record.Get("id").Exists() && question.Exists() && (record.Get("function").Exists() || question.Get("0", "0", "role").Exists())
}

// Cases yields a replay case for each result or, without results, a prompt
// case for each question. Answers and results are each a file, a folder of
// files, or empty. An error that concerns one record does not end the sequence.
func Cases(questions []string, answers, results string) iter.Seq2[*dataset.Case, error] {
	return func(yield func(*dataset.Case, error) bool) {
		source := sources{asked: map[string]bool{}, categories: map[string]bool{}}
		report := func(err error) bool { return yield(nil, err) }
		if !source.answers.load(answers, "ground_truth", report) || !source.results.load(results, "result", report) {
			return
		}
		refused := map[string]bool{}
		for question, err := range records(questions, "question") {
			var c *dataset.Case
			if err == nil {
				c, err = source.caseOf(question)
			}
			if errors.Is(err, errMultiTurn) {
				if refused[question.file] {
					continue
				}
				refused[question.file] = true
			}
			if (c != nil || err != nil) && !yield(c, err) {
				return
			}
		}
		if err := source.checkUnusedResults(); err != nil {
			yield(nil, err)
		}
	}
}

var (
	errMultiTurn = errors.New("multi-turn and agentic categories cannot be imported: BFCL grades them by running its own Python services")
	idSuffix     = regexp.MustCompile(`_[\d-]+$`)
)

func categoryOf(id string) string { return idSuffix.ReplaceAllString(id, "") }

// sources are the answers and results, and which questions have been seen.
type sources struct {
	answers, results  index
	asked, categories map[string]bool
}

// caseOf returns nil for a question that the recorded model was not asked.
func (s *sources) caseOf(question record) (*dataset.Case, error) {
	if s.asked[question.id] {
		return nil, question.locate(errors.New("this id was already used"))
	}
	category := categoryOf(question.id)
	s.asked[question.id], s.categories[category] = true, true
	c := &dataset.Case{
		ID: question.id, Tags: []string{"bfcl", category},
		Origin: &dataset.Origin{Kind: "bfcl", Ref: fmt.Sprintf("%s:%d", filepath.Base(question.file), question.line)},
	}
	var err error
	if c.Messages, err = conversation(question); err != nil {
		return nil, question.locate(err)
	}
	result, recorded := s.results.byID[question.id]
	if s.results.path != "" && !recorded {
		return nil, nil
	}
	functions := question.Get("function").Items()
	if c.Tools, err = compileTools(functions); err != nil {
		return nil, question.locate(err)
	}
	if c.Expect, err = s.expectation(question, functions); err != nil {
		return nil, err
	}
	if recorded {
		reply, err := recordedReply(result, c.Tools)
		if err != nil {
			return nil, result.locate(err)
		}
		c.Messages = append(c.Messages, reply)
		c.Origin.Model = modelOf(result.file)
	}
	if err := c.Check(); err != nil {
		return nil, question.locate(err)
	}
	return c, nil
}

func conversation(question record) ([]chat.Message, error) {
	turns := question.Get("question")
	if turns.IsString() {
		return []chat.Message{{Role: chat.User, Content: turns.Text()}}, nil
	}
	if turns.Get("0").IsArray() {
		if len(turns.Items()) > 1 || !question.Get("function").Exists() {
			return nil, errMultiTurn
		}
		turns = turns.Get("0")
	}
	var messages []chat.Message
	if json.Unmarshal(turns, &messages) != nil || len(messages) == 0 {
		return nil, errors.New(`"question" must hold a list of messages`)
	}
	return messages, nil
}

func (s *sources) expectation(question record, functions []jsonval.Raw) (*dataset.Expect, error) {
	category := categoryOf(question.id)
	answer, answered := s.answers.byID[question.id]
	switch {
	case strings.HasSuffix(category, "irrelevance"):
		return &dataset.Expect{NoCall: true}, nil
	case answered:
		calls, err := expectedCalls(answer.Get("ground_truth"), functions)
		if err != nil {
			return nil, answer.locate(err)
		}
		return &dataset.Expect{Calls: calls}, nil
	case s.answers.path == "" || strings.HasSuffix(category, "relevance"):
		return nil, nil // For relevance, BFCL takes any call at all, which is no expectation.
	default:
		return nil, question.locate(fmt.Errorf("%s has no answer with this id", s.answers.path))
	}
}

// checkUnusedResults reports the results that found no question. A folder may hold other categories.
func (s *sources) checkUnusedResults() error {
	var missed []record
	for result := range maps.Values(s.results.byID) {
		if !s.asked[result.id] && (result.file == s.results.path || s.categories[categoryOf(result.id)]) {
			missed = append(missed, result)
		}
	}
	if len(missed) > 0 {
		first := slices.MinFunc(missed, func(a, b record) int { return cmp.Or(cmp.Compare(a.file, b.file), a.line-b.line) })
		return first.locate(fmt.Errorf("no question has this id (%d results in all): use the questions of the same category and BFCL version", len(missed)))
	}
	for id := range s.results.byID {
		if s.asked[id] {
			return nil
		}
	}
	if s.results.path != "" {
		return fmt.Errorf("%s has no result for any of these questions", s.results.path)
	}
	return nil
}

// modelOf names the model whose folder, in BFCL's layout, holds a result file.
func modelOf(path string) string {
	folders := strings.Split(filepath.ToSlash(filepath.Dir(path)), "/")
	for i := len(folders) - 2; i >= max(0, len(folders)-3); i-- {
		if folders[i] == "result" {
			return folders[i+1]
		}
	}
	return ""
}
