# shellcheck shell=bash
# Installs what the tests need, where it is missing. Sourced from the repository's root.

mkdir -p "${CARGO_TARGET_DIR:-target}/test-tools"
tools=$(cd "${CARGO_TARGET_DIR:-target}/test-tools" && pwd)

say() { echo "${0#./}: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

has() { command -v "$1" >/dev/null; }

# apt_install WHAT PACKAGE...
apt_install() {
  local what=$1
  shift
  if ((EUID != 0)) || ! has apt-get; then
    fail "cannot find $what. Install it and run this again; on Debian or Ubuntu: sudo apt-get install $*"
  fi
  say "installing $*"
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >&2
}

# Sets `venv`, and installs the requirements file $1 there unless that was done since it last changed.
need_python() {
  venv=$tools/venv
  if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install "Python 3 with venv" python3 python3-venv
    python3 -m venv --clear "$venv"
  fi
  local installed=$venv/${1//\//-}
  if ! cmp -s "$1" "$installed"; then
    say "installing $1"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$1" >&2
    cp "$1" "$installed"
  fi
}

# Sets `postgres_bin`. Debian keeps the server's programs off the PATH.
find_postgres() {
  local initdb
  for initdb in "$(command -v initdb)" /usr/lib/postgresql/*/bin/initdb /usr/pgsql-*/bin/initdb; do
    if [[ -x $initdb ]]; then
      postgres_bin=$(dirname "$(readlink -f "$initdb")")
      [[ -x $postgres_bin/postgres ]] && return
    fi
  done
  return 1
}

need_postgres() {
  find_postgres || apt_install "the PostgreSQL server" postgresql
  find_postgres || fail "cannot find PostgreSQL's initdb: put its folder on the PATH"
}

# Sets `node_bin` to the folder of a Node.js that emulate starts on, which Debian's is too old to be.
find_node() {
  local node
  for node in "$(command -v node)" "$tools/node/bin/node"; do
    if "$node" -e 'process.exit(require("module").registerHooks ? 0 : 1)' 2>/dev/null; then
      node_bin=$(dirname "$node")
      return
    fi
  done
  return 1
}

need_node() {
  if ! find_node && has micromamba; then
    conda_install "$tools/node" nodejs=24
  fi
  find_node || fail "cannot find Node.js 22.15 or later. Install it, or micromamba to fetch it, and run this again"
}

# npm_install FOLDER PACKAGE@VERSION
npm_install() {
  say "installing $2"
  PATH=$node_bin:$PATH npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel=error "$2" >&2
}

need_emulate() {
  need_node
  local version=0.12.2
  local prefix=$tools/emulate-$version
  local script=$prefix/node_modules/.bin/emulate
  [[ -e $script ]] || npm_install "$prefix" "emulate@$version"
  # By itself, the script would start whichever Node.js is on the PATH.
  export BATON_TEST_EMULATE=$prefix/emulate
  printf '#!/usr/bin/env bash\nexec %q %q "$@"\n' "$node_bin/node" "$script" >"$BATON_TEST_EMULATE"
  chmod +x "$BATON_TEST_EMULATE"
  "$BATON_TEST_EMULATE" --version >/dev/null || fail "emulate does not start"
}

# The weekend's labels name examples by their place in this version.
need_github_examples() {
  need_node
  local version=7.6.1
  local prefix=$tools/github-examples-$version
  export BATON_TEST_GITHUB_EXAMPLES=$prefix/node_modules/@octokit/webhooks-examples/api.github.com/index.json
  [[ -e $BATON_TEST_GITHUB_EXAMPLES ]] || npm_install "$prefix" "@octokit/webhooks-examples@$version"
}

# Debian's package is only unpacked, since installing it would start a server.
need_prometheus() {
  export BATON_TEST_PROMETHEUS=$tools/prometheus/usr/bin
  if has prometheus && has promtool; then
    BATON_TEST_PROMETHEUS=$(dirname "$(command -v prometheus)")
  elif [[ ! -x $BATON_TEST_PROMETHEUS/promtool ]]; then
    has apt-get || fail "cannot find prometheus and promtool. Put them on the PATH and run this again"
    say "unpacking Prometheus"
    ((EUID != 0)) || apt-get update -qq >&2
    mkdir -p "$tools/prometheus"
    (
      cd "$tools/prometheus" || exit
      apt-get download -qq -o APT::Sandbox::User=root prometheus >&2
      # A package of its own since Debian 13.
      apt-get download -qq -o APT::Sandbox::User=root promtool 2>/dev/null || true
      for package in ./*.deb; do dpkg --extract "$package" . && rm "$package"; done
    )
  fi
}

# Debian 12 and Ubuntu 24.04 have the oldest versions that will do.
need_bubblewrap() {
  has bwrap || apt_install bubblewrap bubblewrap
  bwrap --unshare-all --unshare-user --disable-userns --ro-bind / / --proc /proc true ||
    fail "bubblewrap cannot make a sandbox: the tests need version 0.8 or later, and user namespaces"
}

need_pages() {
  if [[ -z ${BATON_TEST_PAGES:-} ]]; then
    export BATON_TEST_PAGES=/usr/share/doc/python3-doc/html
    [[ -d $BATON_TEST_PAGES/library ]] ||
      apt_install "the Python manual in HTML (BATON_TEST_PAGES may name a copy)" python3-doc
  fi
  [[ -d $BATON_TEST_PAGES/library ]] ||
    fail "$BATON_TEST_PAGES is not the Python manual in HTML: set BATON_TEST_PAGES to a copy of it"
}

# The distribution's build, since an old one is gone from its mirrors as soon as it is replaced.
need_chromium() {
  has chromium || has chromium-browser || has google-chrome-stable || apt_install Chromium chromium
}

# Sets BATON_TEST_MCP to a folder with the reference MCP servers `everything`, `filesystem` and `time`.
need_mcp_servers() {
  need_node
  need_python tests/python/mcp-requirements.txt
  local version=2026.8.31 name
  export BATON_TEST_MCP=$tools/mcp-$version
  for name in everything filesystem; do
    local script=$BATON_TEST_MCP/node_modules/.bin/mcp-server-$name
    [[ -e $script ]] || npm_install "$BATON_TEST_MCP" "@modelcontextprotocol/server-$name@$version"
    ln -sf "$script" "$BATON_TEST_MCP/$name"
  done
  ln -sfn "$node_bin" "$BATON_TEST_MCP/node"
  ln -sf "$venv/bin/mcp-server-time" "$BATON_TEST_MCP/time"
}

# Sets BATON_TEST_AGENTS to a folder with Claude Code and opencode in `bin`, and their Node.js in `node`.
need_agents() {
  need_node
  local claude=0.117.1 opencode=1.19.5 processor=x64
  [[ $(uname -m) == x86_64 ]] || processor=arm64
  export BATON_TEST_AGENTS=$tools/agents-$claude-$opencode
  local modules=$BATON_TEST_AGENTS/node_modules
  [[ -e $modules/.bin/claude-agent-acp ]] ||
    npm_install "$BATON_TEST_AGENTS" "@agentclientprotocol/claude-agent-acp@$claude"
  [[ -e $modules/opencode-ai ]] || npm_install "$BATON_TEST_AGENTS" "opencode-ai@$opencode"
  mkdir -p "$BATON_TEST_AGENTS/bin"
  # Its own installer would pick this file, but no package's scripts are run.
  ln -sf "$modules/opencode-linux-$processor/bin/opencode" "$modules/.bin/claude-agent-acp" "$BATON_TEST_AGENTS/bin"
  ln -sfn "$node_bin" "$BATON_TEST_AGENTS/node"
}

need_mail() {
  [[ -x /usr/sbin/dovecot && -x /usr/lib/dovecot/lmtp && -x /usr/sbin/exim4 ]] ||
    apt_install "Dovecot and Exim" dovecot-imapd dovecot-lmtpd exim4-daemon-light
  has openssl || apt_install OpenSSL openssl
}

need_pgbouncer() {
  [[ -x /usr/sbin/pgbouncer ]] || apt_install PgBouncer pgbouncer
}

need_desktop() {
  { has Xtigervnc && has openbox && has dbus-daemon && has mousepad &&
    [[ -e /usr/share/dbus-1/services/org.a11y.Bus.service ]]; } ||
    apt_install "a desktop and an editor" tigervnc-standalone-server openbox dbus at-spi2-core mousepad
}

# conda_install FOLDER PACKAGE=VERSION...
conda_install() {
  local prefix=$1
  shift
  has micromamba || fail "cannot find micromamba, to install $*. Install it and run this again"
  say "installing $*"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >&2
}

need_nextest() {
  local prefix=$tools/nextest-0.9.132
  has cargo-nextest && return
  [[ -x $prefix/bin/cargo-nextest ]] || conda_install "$prefix" "cargo-nextest=${prefix##*-}"
  PATH=$PATH:$prefix/bin
}

need_kubernetes() {
  local version=1.34.3
  export BATON_TEST_KUBERNETES=$tools/kubernetes-$version/bin
  [[ -x $BATON_TEST_KUBERNETES/helm ]] ||
    conda_install "$tools/kubernetes-$version" "kubernetes-server=$version" etcd=3.4.16 kubernetes-helm=4.2.0
  has openssl || apt_install OpenSSL openssl
}

# Ollama's own registry may be out of reach, so the test makes its model from these files.
need_ollama() {
  local version=0.24.0 model=HuggingFaceTB/SmolLM2-135M-Instruct file
  export BATON_TEST_OLLAMA=$tools/ollama-$version/bin/ollama BATON_TEST_OLLAMA_MODEL=$tools/${model#*/}
  [[ -x $BATON_TEST_OLLAMA ]] || conda_install "$tools/ollama-$version" "ollama=$version=cpu*"
  mkdir -p "$BATON_TEST_OLLAMA_MODEL"
  for file in config.json tokenizer.json tokenizer_config.json special_tokens_map.json model.safetensors; do
    [[ ! -e $BATON_TEST_OLLAMA_MODEL/$file ]] || continue
    say "downloading $file of $model"
    curl --fail --silent --show-error --location --retry 3 --output "$tools/download.part" \
      "${HF_ENDPOINT:-https://huggingface.co}/$model/resolve/main/$file"
    mv "$tools/download.part" "$BATON_TEST_OLLAMA_MODEL/$file"
  done
}

# Sets BATON_TEST_SAMPLES to a folder of documents, photos and voice notes. Arguments go to their maker.
# shellcheck disable=SC2120 # Only the benchmark passes any.
need_samples() {
  need_python tests/python/requirements.txt
  local maker=tests/python/make_samples.py
  export BATON_TEST_SAMPLES=$tools/samples$*
  ! cmp -s "$maker" "$BATON_TEST_SAMPLES/made-by" || return 0
  has soffice || apt_install LibreOffice libreoffice-writer libreoffice-calc libreoffice-impress fonts-liberation
  { has espeak-ng && has opusenc && has lame; } || apt_install "espeak-ng, opusenc and lame" espeak-ng opus-tools lame
  say "making sample files"
  "$venv/bin/python" "$maker" "$BATON_TEST_SAMPLES" "$@"
  cp "$maker" "$BATON_TEST_SAMPLES/made-by"
}
