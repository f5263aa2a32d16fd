// Package program holds what both binaries share: their version and runtime settings.
package program

import "runtime/debug"

// release is set by the linker in release builds.
var release string

// Version is the release, or else the module version that Go stamped in.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.1.0-dev"
}
