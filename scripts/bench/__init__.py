"""The driver of `scripts/bench.sh`, which installs what it needs."""
