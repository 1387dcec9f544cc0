#!/usr/bin/env bash
# tests/asio/check_https.sh SERVER checks the HTTPS example with curl and wrk, on the loopback interface.
set -euo pipefail

folder=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill -KILL "$server"; rm -rf "$folder"' EXIT
cd "$folder"

fail() {
  echo "$1" >&2
  exit 1
}

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=127.0.0.1 \
  -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem 2>/dev/null
mkfifo output
"$1" certificate.pem key.pem 0 >output &
server=$!
exec 3<output
read -r -t 60 -u 3 url

fetch() { curl --silent --show-error --fail --noproxy '*' --max-time 60 --cacert certificate.pem "$@"; }
digest() { sha256sum "$1" | cut -d ' ' -f 1; }

head -c 300000 /dev/urandom >body
[[ $(fetch --header Expect: --data-binary @body "$url") == "$(digest body)" ]] || fail "Wrong digest of a large body."
if fetch "${url/https/http}" 2>/dev/null; then fail "Plain HTTP was answered."; fi

# A busy machine may complete no request within one run.
for _ in {1..30}; do
  wrk --threads 1 --connections 8 --duration 1s --timeout 60s "$url" >load
  if grep -E 'Socket errors|Non-2xx' load; then fail "wrk saw errors."; fi
  if grep -E '^ *[1-9][0-9]* requests in' load; then break; fi
done
grep -qE '^ *[1-9][0-9]* requests in' load || fail "wrk got no answer."
[[ $(fetch "$url") == "$(digest /dev/null)" ]] || fail "Wrong digest of an empty body."

kill -TERM "$server"
timeout 60 cat <&3 >statistics
wait "$server"
server=
grep -q sha256 statistics || fail "The pool's statistics do not show the hashing."
grep -q asio statistics || fail "The loop's statistics do not show Asio's handlers."
