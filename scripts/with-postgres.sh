#!/usr/bin/env bash
# Runs a command beside a throw-away PostgreSQL on loopback, which has TLS for the name localhost.
# The command gets TEST_POSTGRES_URL, TEST_POSTGRES_CA, and TEST_POSTGRES_CTL: pg_ctl for that server.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

need_debian postgresql openssl
programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
home=$scratch/postgres
port=$(free_ports 1)
mkdir "$home"

new_certificate() {
  openssl req -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
    -keyout "$home/$1.key" -out "$home/$1.crt" -subj "/CN=$1" "${@:2}" 2>/dev/null
}
new_certificate ca
new_certificate server -CA "$home/ca.crt" -CAkey "$home/ca.key" \
  -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE

# PostgreSQL refuses to run as root.
as_owner=()
if [ "$(id -u)" = 0 ]; then
  as_owner=(runuser -u postgres --)
  chmod 755 "$scratch"
  chown -R postgres "$home"
fi
cat >"$scratch/ctl" <<SCRIPT
#!/bin/sh
cd "$home" && exec ${as_owner[*]} "$programs/pg_ctl" --silent -D data -l log "\$@"
SCRIPT
chmod +x "$scratch/ctl"
trap '"$scratch/ctl" stop -m immediate || true; clean_up' EXIT

"$scratch/ctl" init -o '--auth trust --username postgres --encoding UTF8 --no-locale --no-sync'
cat >>"$home/data/postgresql.conf" <<CONFIG
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
fsync = off
timezone = 'Asia/Tokyo'
ssl = on
ssl_cert_file = '$home/server.crt'
ssl_key_file = '$home/server.key'
CONFIG
"$scratch/ctl" start

PATH=$programs:$PATH TEST_POSTGRES_URL=postgres://postgres@127.0.0.1:$port TEST_POSTGRES_CA=$home/ca.crt \
  TEST_POSTGRES_CTL=$scratch/ctl "$@"
