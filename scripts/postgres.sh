# Starts and stops a throwaway PostgreSQL on loopback. Source it, with the server's programs on PATH.

# PostgreSQL refuses to run as root.
as_postgres() {
  if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

# start_postgres FOLDER PORT [OPTIONS]. Its time zone is not UTC, so that nothing can come to rely on that.
start_postgres() {
  mkdir -p "$1"
  [ "$(id -u)" != 0 ] || chown postgres "$1"
  as_postgres "$(pg_config --bindir)/initdb" -D "$1" -U postgres -A trust -E UTF8 --locale=C.UTF-8 --no-sync >/dev/null
  as_postgres "$(pg_config --bindir)/pg_ctl" -D "$1" -l "$1/log" -w start \
    -o "-p $2 -h 127.0.0.1 -k $1 -c timezone=Asia/Kolkata -c max_connections=300 ${3:-}" >/dev/null
}

stop_postgres() {
  as_postgres "$(pg_config --bindir)/pg_ctl" -D "$1" -m immediate -w stop >/dev/null
}
