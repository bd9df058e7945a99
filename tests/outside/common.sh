# For the checks that need another program. Each works in a folder of its own.
root=$(cd "$(dirname "$0")/../.." && pwd)
sabir=$(cd "$root" && realpath "${BUILD_DIR:-build}/sabir")
tiny=$root/tests/fixtures/tiny.yaml
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

fail() { echo "FAILED: $*" >&2; exit 1; }
