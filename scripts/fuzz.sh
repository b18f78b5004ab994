#!/usr/bin/env bash
# Usage: fuzz.sh [SECONDS [TARGET...]]
# Fuzzes each parser under fuzz/ for SECONDS (60), on stable Rust. Needs a C++ compiler.
# An input that fails is kept in fuzz/artifacts, and is tried first until it is removed.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

seconds=${1:-60}
targets=("${@:2}")
[[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "usage: $0 [SECONDS [TARGET...]]"

# It only starts other programs, so optimising it would gain nothing.
fuzzer=cargo-fuzz@0.13.2
once fuzz "$fuzzer" cargo install -q --locked --debug --root "$tools/fuzz" "$fuzzer"
PATH=$tools/fuzz/bin:$PATH

# A backtrace would push the cause out of the report.
export RUST_BACKTRACE=0
cd "$root"
[ ${#targets[@]} -gt 0 ] || mapfile -t targets < <(cargo fuzz list)
for target in "${targets[@]}"; do
  seeds=fuzz/seeds/$target.txt
  [ -f "$seeds" ] || fail "there is no target $target; choose from: $(cargo fuzz list | xargs)"
  mkdir -p fuzz/{corpus,artifacts}/"$target" "$scratch/$target"
  # Each line is one input, in which a tab separates fields. Its ASCII pieces are also the dictionary.
  mapfile -t lines <"$seeds"
  for at in "${!lines[@]}"; do printf %s "${lines[at]}" >"$scratch/$target/$at"; done
  tr -s ' \t' '\n' <"$seeds" | LC_ALL=C grep -axE '[!-~]{2,24}' | sort -u |
    sed 's/[\\"]/\\&/g; s/.*/"&"/' >"$scratch/dictionary"
  # With no unsafe code, a sanitizer has nothing to add to debug assertions and overflow checks.
  cargo fuzz run --sanitizer none --release --debug-assertions --codegen-units 16 "$target" \
    fuzz/{corpus,artifacts}/"$target" "$scratch/$target" -- \
    -max_total_time="$seconds" -max_len=1024 -timeout=10 -dict="$scratch/dictionary" \
    2>"$scratch/log" || fail "$target: $(tail -n 60 "$scratch/log")"
  echo "ok    $target: $(grep '^Done' "$scratch/log")"
done
