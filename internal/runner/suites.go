package runner

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"toolmend/internal/dataset"
)

// Cases is a sequence of cases that can be read more than once.
type Cases = iter.Seq2[*dataset.Case, error]

// OpenSuites opens suites by path or bundled name: all bundled ones if none is named.
func OpenSuites(refs []string) (suites []*dataset.Suite, _ error) {
	open := dataset.OpenNamed
	if len(refs) == 0 {
		refs, open = dataset.Bundled(), dataset.OpenBundled
	}
	for _, ref := range refs {
		suite, err := open(ref)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(suites, func(other *dataset.Suite) bool { return other.Name == suite.Name }); i >= 0 {
			return nil, fmt.Errorf("%s and %s are both the suite %q: name their folder once, or rename one", refs[i], ref, suite.Name)
		}
		suites = append(suites, suite)
	}
	return suites, nil
}

// openStoredSuites opens the suites that a stored run names, and lists those that are
// no longer there. The user did not name them: the run may come from anyone's bundle.
func openStoredSuites(refs []string) (suites []*dataset.Suite, gone []string, _ error) {
	if len(refs) == 0 {
		refs = dataset.Bundled()
	}
	for _, ref := range refs {
		open := dataset.OpenBundled
		if info, err := os.Stat(ref); err == nil && filepath.IsAbs(ref) && (info.IsDir() || info.Mode().IsRegular()) {
			open = dataset.Open
		} else if !slices.Contains(dataset.Bundled(), ref) {
			gone = append(gone, ref)
			continue
		}
		suite, err := open(ref)
		if err != nil {
			return nil, nil, err
		}
		suites = append(suites, suite)
	}
	return suites, gone, nil
}

func casesOf(suites []*dataset.Suite) Cases {
	return func(yield func(*dataset.Case, error) bool) {
		for _, suite := range suites {
			for c, err := range suite.Cases() {
				if !yield(c, err) {
					return
				}
			}
		}
	}
}

// filter passes errors on.
func filter(cases Cases, keep func(*dataset.Case) bool) Cases {
	return func(yield func(*dataset.Case, error) bool) {
		for c, err := range cases {
			if (err != nil || keep(c)) && !yield(c, err) {
				return
			}
		}
	}
}
