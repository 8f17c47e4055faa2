#!/usr/bin/env bash
# Installs Freshstock outside the checkout, from `npm pack` and from a git URL, and runs each
# on the oldest Node that `engines` allows. OLDEST_NODE_BIN is the folder of that Node.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
service=
trap '[ -z "$service" ] || kill "$service"; rm -rf "$scratch"' EXIT

export PATH="${OLDEST_NODE_BIN:+$OLDEST_NODE_BIN:}$PATH"
oldest=$(node -p 'require(process.argv[1]).engines.node.replace(">=", "")' "$checkout/package.json")
if [[ $(node --version) != "v$oldest".* ]]; then
  echo "This check needs Node $oldest, not $(node --version). Set OLDEST_NODE_BIN to its folder." >&2
  exit 1
fi

# start COMMAND...: runs it in a new folder, and sets `url` once it has printed its address.
start() {
  cd "$(mktemp -d -p "$scratch")"
  : >log
  env -i PATH="$PATH" PORT=0 TMPDIR="$PWD" "$@" >log 2>&1 &
  service=$!
  for _ in $(seq 240); do
    url=$(grep -o -m 1 'http://[0-9.:]*' log) && return
    sleep 0.5
  done
  cat log
  exit 1
}

stop() {
  kill "$service"
  wait "$service"
  service=
}

# serves PATH TEXT [CURL_OPTION...]: the service's reply must hold the text.
serves() {
  curl -fsS --max-time 60 "$url$1" "${@:3}" -o reply
  grep -qF "$2" reply || { echo "$1 lacks $2" >&2; exit 1; }
}

# Watches a product through freshstock/client, sells most of it, and waits for the push.
WATCH='
  import { createStockClient } from "freshstock/client";
  const url = process.argv[1];
  const data = { productId: "MUG-BLUE", shipNode: "LEEDS", deliveryMethod: "SHP",
    computeTs: new Date(), currentAvailability: { availableQuantity: 2 } };
  const body = JSON.stringify({ type: "productAvailability.v2", data });
  createStockClient(`${url}/storefront/default`).watchProduct("MUG-BLUE", (answer, error) => {
    console.log("The client got", answer?.quantity ?? error.message);
    if (answer?.quantity === 9) fetch(`${url}/events`, { method: "POST", body });
    if (answer?.quantity === 2) process.exit(0);
  });
  setTimeout(() => process.exit(1), 60_000);
'

# try_out BIN FOLDER_OF_NODE_MODULES
try_out() {
  start "$1" serve
  "$1" import "$2/node_modules/freshstock/examples/late-event.ndjson" --url "$url" |
    grep '2 accepted, 1 stale'
  serves /storefront/default '"quantity":9' -G \
    --data-urlencode 'query={ productStock(productIds: ["MUG-BLUE"]) { quantity } }'
  serves /graphql '"sellableQuantity":9' --json '{"query": "{ nodeAvailability { items { sellableQuantity } } }"}'
  serves /storefront/client.js freshstock-badge
  (cd "$2" && node --input-type=module -e "$WATCH" "$url")
  serves /graphql 'subscription Watch' -H 'accept: text/html'
  serves /graphiql/vendor.js GraphiQL
  serves / '<title>Freshstock'
  stop

  start "$1" demo
  serves /shop/ '<freshstock-badge'
  serves /shop/stock.js createStockClient
  serves /shop/images/mug.svg '<svg'
  serves /storefront/uk-web '"name":"Leeds"' -G \
    --data-urlencode 'query={ pickupStores(lines: [{ productId: "MUG-BLUE" }], near: { latitude: 53.8, longitude: -1.5 }) { name } }'
  stop
  echo "The service, the client and the demo's shop work"
}

echo "From npm pack"
tarball=$(cd "$checkout" && npm pack --silent --pack-destination "$scratch" | tail -n 1)
mkdir "$scratch/project"
cd "$scratch/project"
npm init -y >/dev/null
npm install --no-audit --no-fund --loglevel=error "$scratch/$tarball"
try_out "$scratch/project/node_modules/.bin/freshstock" "$scratch/project"

echo "From a git URL, globally"
npm install --global --install-links --prefix "$scratch/global" --no-audit --no-fund --loglevel=error \
  "git+file://$checkout#$(git -C "$checkout" rev-parse HEAD)"
try_out "$scratch/global/bin/freshstock" "$scratch/global/lib"
