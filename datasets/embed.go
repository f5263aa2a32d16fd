// Package datasets holds the bundled suites, and the recorded runs of real
// models that the demo shows.
package datasets

import "embed"

// FS holds suites/NAME/, one folder a suite, and recordings/.
//
//go:embed suites recordings
var FS embed.FS
