# shellcheck shell=bash disable=SC2154
# A throwaway PostgreSQL on loopback. Sourced after install.sh, by a script that has called
# need_postgres and names a folder as `scratch`.

# Sets BATON_TEST_POSTGRES. $1 is the setting of fsync.
start_postgres() {
  say "starting PostgreSQL"
  local folder=$scratch/postgres port password
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  password=$(python3 -c 'import secrets; print(secrets.token_hex())')
  mkdir -m 700 "$folder"
  echo "$password" >"$folder/password"
  if ((EUID == 0)); then
    chmod 711 "$scratch"
    chown -R nobody "$folder"
  fi
  postgres initdb --pgdata=data --username=baton --pwfile=password --auth=password \
    --encoding=UTF8 --locale=C --no-sync >/dev/null
  # Tests run side by side, each with a database and a pool of its own.
  cat >>"$folder/data/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
max_connections = 500
fsync = $1
CONF
  if ! postgres pg_ctl start --pgdata=data --log=log --timeout=180 --silent; then
    tail -n 20 "$folder/log" >&2
    fail "PostgreSQL did not start"
  fi
  export BATON_TEST_POSTGRES=postgres://baton:$password@127.0.0.1:$port/postgres
}

stop_postgres() {
  if [[ -f $scratch/postgres/data/postmaster.pid ]]; then
    postgres pg_ctl stop --pgdata=data --mode=immediate --silent
  fi
}

# Runs one of PostgreSQL's programs, which refuse to run as root.
postgres() (
  cd "$scratch/postgres" || exit
  local program=$postgres_bin/$1
  shift
  if ((EUID == 0)); then
    exec setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$program" "$@"
  fi
  exec "$program" "$@"
)
