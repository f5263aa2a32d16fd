package mcp

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// minKeyLength keeps values such as "true" from being taken for keys.
const minKeyLength = 8

const keyName = `(?:[\w-]*(?:key|token|secret|password|passwd|credentials?|authorization|cookie)|(?:[\w-]*[_-])?(?:auth|pass|pat))`

var (
	namesKey = regexp.MustCompile(`(?i)^` + keyName + `(?:[_-].*)?$`)
	// typedKey finds NAME=value, --name value, a bearer token and a URL's password.
	typedKey = regexp.MustCompile(`(?i)(?:(` + keyName + `)=|--(` + keyName + `) +|(Bearer) +|://[^\s/:@]+:)("[^"$]+"|'[^'$]+'|[^\s&"'$@/-][^\s&"'@]*)(@?)`)
)

// replaceKeys replaces each key in a command line or URL.
func replaceKeys(text string, with func(name, key string) string) string {
	return typedKey.ReplaceAllStringFunc(text, func(match string) string {
		parts := typedKey.FindStringSubmatch(match)
		name, key, at := parts[1]+parts[2], parts[4], parts[5]
		if parts[3] != "" {
			name = "MCP_TOKEN"
		}
		if name == "" && at == "" {
			// This is a host and its port.
			return match
		}
		name = strings.ToUpper(strings.ReplaceAll(strings.TrimLeft(cmp.Or(name, "MCP_PASSWORD"), "-"), "-", "_"))
		return strings.TrimSuffix(match, key+at) + with(name, strings.Trim(key, `"'`)) + at
	})
}

// WithoutKeys puts a variable in place of each key in the command line or URL,
// so that the server can be written to a file. It also lists the variables.
func (s Server) WithoutKeys() (_ Server, variables []string) {
	replace := func(name, _ string) string {
		variables = append(variables, name)
		return "${" + name + "}"
	}
	s.Command, s.URL = replaceKeys(s.Command, replace), replaceKeys(s.URL, replace)
	return s, variables
}

// keyHider takes a server's keys out of whatever it says, since that is stored.
func (s Server) keyHider() *strings.Replacer {
	var keys []string
	replaceKeys(strings.Join(slices.Concat([]string{s.URL, s.Command}, s.Args, slices.Collect(maps.Values(s.Env))), " "), func(_, key string) string {
		keys = append(keys, key)
		return ""
	})
	for _, setting := range s.environment() {
		if name, value, _ := strings.Cut(setting, "="); namesKey.MatchString(name) {
			keys = append(keys, value)
		}
	}
	for name, value := range s.Headers {
		if words := strings.Fields(value); len(words) > 0 && namesKey.MatchString(name) {
			// The last word is the key of "Bearer KEY".
			keys = append(keys, value, words[len(words)-1])
		}
	}
	slices.SortFunc(keys, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, key := range keys {
		if len(key) >= minKeyLength {
			pairs = append(pairs, key, "[key]")
		}
	}
	return strings.NewReplacer(pairs...)
}

func (s Server) environment() []string {
	settings := os.Environ()
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		settings = append(settings, name+"="+s.Env[name])
	}
	return settings
}
