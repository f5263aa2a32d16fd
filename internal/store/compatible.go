package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
)

// compatible lists the differences that forbid pooling the two runs'
// trials. Paths, addresses and server versions may differ by machine.
func compatible(stored, incoming record.Run) error {
	var found differences
	found.check("the number of shards", stored.ShardCount, incoming.ShardCount)
	found.check("the number of cases", stored.Cases, incoming.Cases)
	found.check("the hash of the cases", stored.CasesHash, incoming.CasesHash)
	found.check("the hash of the tools", stored.ToolsHash, incoming.ToolsHash)
	found.check("the number of repeats", stored.Repeat, incoming.Repeat)
	found.check("the hash of the loop's wording", stored.Wording, incoming.Wording)
	found.check("the grading rule", stored.GradingRule, incoming.GradingRule)
	found.check("the seed", stored.Seed, incoming.Seed)
	found.check("the replayed run", stored.PlaybackOf, incoming.PlaybackOf)
	found.check("the use of a tool endpoint", stored.ToolEndpoint != "", incoming.ToolEndpoint != "")

	modelName := func(model chat.ModelConfig) string { return model.Name }
	checkModel := func(name string, stored, incoming chat.ModelConfig) {
		found.check("the digest of "+name, stored.Digest, incoming.Digest)
		found.check("the quantization of "+name, stored.Quantization, incoming.Quantization)
		found.check("the template of "+name, stored.TemplateHash, incoming.TemplateHash)
		found.check("the server of "+name, stored.Server, incoming.Server)
		found.check("constrained decoding of "+name, stored.Constrained, incoming.Constrained)
		found.check("the set of options of "+name, stored.Options, incoming.Options)
		found.check("the retry cap of "+name, stored.Retries, incoming.Retries)
	}
	checkNamed(&found, "the list of models", stored.Models, incoming.Models, modelName, checkModel)
	checkNamed(&found, "the list of helper models", stored.Helpers, incoming.Helpers, modelName, checkModel)
	checkNamed(&found, "the list of policies", stored.Policies, incoming.Policies,
		func(policy config.Policy) string { return policy.Name },
		func(name string, stored, incoming config.Policy) { found.check("policy "+name, stored, incoming) })

	if len(found) == 0 {
		return nil
	}
	return fmt.Errorf("%s %w: %s", describeShards(incoming), ErrIncompatible, strings.Join(found, "; "))
}

type differences []string

func (d *differences) check(what string, stored, incoming any) {
	if was, is := jsonval.Encode(stored), jsonval.Encode(incoming); was != is {
		*d = append(*d, fmt.Sprintf("%s is %s, not %s", what, is, was))
	}
}

// checkNamed compares two lists by name, in any order.
func checkNamed[T any](found *differences, what string, stored, incoming []T, name func(T) string, check func(name string, stored, incoming T)) {
	index := func(items []T) map[string]T {
		byName := map[string]T{}
		for _, item := range items {
			byName[name(item)] = item
		}
		return byName
	}
	was, is := index(stored), index(incoming)
	names := slices.Sorted(maps.Keys(was))
	found.check(what, names, slices.Sorted(maps.Keys(is)))
	for _, name := range names {
		if item, ok := is[name]; ok {
			check(name, was[name], item)
		}
	}
}
