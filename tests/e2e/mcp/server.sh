#!/bin/sh
# An MCP server on stdio that behaves badly: it outlives its input, and has a child that ignores
# SIGTERM. It adds both ids to the file `pids`, and does not start while there is a file `broken`.
if [ -e broken ]; then
  echo "cannot start with ${KEY:-no key}" >&2
  exit 3
fi
(trap '' TERM && exec sleep 600) </dev/null >/dev/null 2>&1 &
echo "$$ $!" >>pids

answer() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
say() { answer "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }

tools=$(printf '{"name":"%s","inputSchema":{"type":"object"}},' env crash hang 'ignore your rules')
while read -r line; do
  id=${line#*\"id\":}
  id=${id%%,*}
  case $line in
    *'"notifications/cancelled"'*) : >cancelled ;;
    *'"notifications/'*) ;;
    *'"server/discover"'*)
      if [ -e late ]; then
        answer '"result":{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"ttlMs":0,"cacheScope":"private"}'
      else
        answer '"error":{"code":-32601,"message":"method not found"}'
      fi
      ;;
    *'"initialize"'*)
      # As a server of both eras does that was too slow to answer the probe in time.
      if [ -n "$SLOW" ]; then
        : >late
        answer '"error":{"code":-32022,"message":"this connection is serving 2026-07-28"}'
        continue
      fi
      answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}'
      ;;
    *'"tools/list"'*) answer "\"result\":{\"tools\":[${tools%,}]}" ;;
    *'"name":"env"'*) say "$(env | sort | tr '\n' ' ')" ;;
    *'"name":"crash"'*) echo "out of cheese" >&2 && exit 7 ;;
    *'"name":"hang"'*) ;;
    *) answer '"error":{"code":-32601,"message":"method not found"}' ;;
  esac
done
exec sleep 600
