# shellcheck shell=bash
# Settings and helpers for every script under .ci. Sourcing it moves to the checkout's root.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$ROOT"

# Installed tools outlast the checkout; a script's scratch folder and simulator end with it.
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/source-sap-s4hana
mkdir -p "$CACHE"
SCRATCH=$(mktemp --directory)
trap 'rm -rf "$SCRATCH"; [[ -z ${simulator_id:-} ]] || kill "$simulator_id"' EXIT

export PATH=$CACHE/python/bin:$PATH:$CACHE/linters/bin
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$ROOT/target}
export CONNECTOR=$CARGO_TARGET_DIR/debug/source-sap-s4hana
export SIMULATOR=$CARGO_TARGET_DIR/debug/sap-simulator
# Building OpenSSL from source would cost minutes for each profile.
export OPENSSL_NO_VENDOR=1
export DO_NOT_TRACK=1 AIRBYTE_OFFLINE_MODE=1

# The stand-ins for the Dockerfile's base images, where there is no Docker engine to pull them.
export LOCAL_RUNTIME=localhost/debian:bookworm
LOCAL_BUILDER=localhost/rust:$(rustc --version | cut -d' ' -f2)
export LOCAL_BUILDER

fail() {
  echo "error: $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

has_docker_engine() {
  docker info >/dev/null 2>&1
}

# Podman, with its images kept apart from the machine's own.
own_podman() {
  as_root podman --root "$CACHE/containers" --runroot /run/source-sap-s4hana --runtime runc "$@"
}

# Builds $CONNECTOR, $SIMULATOR and the demo, with the features that the tests are built with.
build_programs() {
  cargo build --quiet --workspace --bins --examples
}

# Starts the simulator with this many sales orders, and writes $SCRATCH/config.json for it.
start_simulator() {
  local output url
  build_programs
  exec {output}< <(exec "$SIMULATOR" --orders "$1" --user DEMO --password simulated)
  simulator_id=$!
  read -r -u "$output" url
  jq --arg url "$url" '.base_url = $url' secrets.example/simulator.json >"$SCRATCH/config.json"
}

# Runs a command, which must succeed and print this many RECORD messages.
expect_records() {
  local expected=$1 records
  shift
  records=$("$@" | jq --null-input '[inputs | select(.type == "RECORD") | 1] | length')
  ((records == expected)) || fail "expected $expected records and got $records"
  echo "Read $records records."
}
