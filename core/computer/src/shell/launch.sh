# shellcheck shell=sh
# Runs a program under limits: MEMORY_KB FILE_BLOCKS TASKS ERRORS PROGRAM [ARGUMENT...]
# Standard error is a socket to Baton. ERRORS is 1 to join the program's to its output, or 3 to keep them there.
exec 3>&2 2>&"$4"
# A limit that cannot be set is above one that holds already. Shells differ on the option for tasks.
# shellcheck disable=SC3045
{
  ulimit -c 0
  ulimit -d "$1"
  ulimit -f "$2"
  [ "$3" = any ] || ulimit -u "$3" || ulimit -p "$3"
} 2>/dev/null
shift 4
# Baton holds the socket open and never writes to it, so its end means that Baton was killed.
{
  read -r _ <&3
  kill -s KILL 0
} >/dev/null 2>&1 &
watch=$!
"$@" 3<&-
status=$?
{
  kill "$watch"
  wait "$watch"
} 2>/dev/null
exit "$status"
