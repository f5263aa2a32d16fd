#!/usr/bin/env bash
# Builds release archives and their checksums into dist/, or into $DIST.
set -euo pipefail

if [ $# -lt 1 ] || [[ ! $1 =~ ^v[0-9][0-9A-Za-z.+-]*$ ]]; then
  echo "usage: $0 VERSION [OS/ARCH...]" >&2
  echo "  e.g. $0 v0.1.0 linux/amd64" >&2
  exit 2
fi
version=$1
shift
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${DIST:=$root/dist}"
dist=$(cd "$DIST" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$root"
export CGO_ENABLED=0 GOOS GOARCH

# The programs hold their dependencies, whose licences ask to travel with them.
licences() {
  go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/... | sort -u |
    while read -r module folder; do
      printf '\n==== %s\n\n' "$module"
      find "$folder" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
    done
}

archives=()
for platform in "$@"; do
  GOOS=${platform%/*} GOARCH=${platform#*/}
  name=toolmend-$version-$GOOS-$GOARCH
  go build -trimpath -ldflags "-s -w -X toolmend/internal/program.release=$version" -o "$stage/$name/bin/" ./cmd/...
  for extra in README.md CHANGELOG.md LICENSE docs schemas/*.json deploy/*.y*ml; do
    [ -e "$extra" ] || continue
    mkdir -p "$stage/$name/$(dirname "$extra")"
    cp -R "$extra" "$stage/$name/$extra"
  done
  licences >"$stage/$name/THIRD_PARTY_LICENSES"
  if [ "$GOOS" = windows ]; then
    archive=$name.zip
    (cd "$stage" && zip -qr "$archive" "$name")
  else
    archive=$name.tar.gz
    tar -C "$stage" -czf "$stage/$archive" "$name"
  fi
  mv "$stage/$archive" "$dist/"
  archives+=("$archive")
  echo "$dist/$archive"
done

cd "$dist"
if command -v sha256sum >/dev/null; then
  sha256sum "${archives[@]}"
else
  shasum -a 256 "${archives[@]}"
fi >"toolmend-$version-checksums.txt"
