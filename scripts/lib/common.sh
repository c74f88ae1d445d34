# shellcheck shell=bash
# What the scripts share: where things are, which Debian packages they need, and how to build.
# shellcheck disable=SC2034  # The variables are read by the scripts that source this file.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$ROOT/build/release
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/eddy
# The first python3 on PATH may not see Debian's python3-* packages.
PYTHON=/usr/bin/python3

# Debian 12's usual Boost is too old to have Boost.URL.
BOOST_PACKAGES=(libboost-dev libboost-url-dev)
if grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
  BOOST_PACKAGES=(libboost1.81-dev libboost-url1.81-dev)
fi
BUILD_PACKAGES=(
  clang-19 g++ cmake ninja-build ccache pkg-config
  libcaf-dev "${BOOST_PACKAGES[@]}" librdkafka-dev libc-ares-dev libnghttp2-dev
  rapidjson-dev libsimdjson-dev libhiredis-dev libpq-dev libprotobuf-dev libprotoc-dev
  libre2-dev libssl-dev libcli11-dev libfmt-dev libxxhash-dev libexpected-dev zlib1g-dev
  libcctz-dev tzdata libpugixml-dev libzstd-dev liblz4-dev libsnappy-dev libbz2-dev libarchive-dev
  libgumbo-dev libicu-dev libyaml-dev libbrotli-dev libargon2-dev libcrypt-dev libsqlite3-dev
  libsqlitecpp-dev libdeflate-dev media-types libmimalloc-dev libgtest-dev libgmock-dev
  librapidcheck-dev libbenchmark-dev npm
)
DEMO_PACKAGES=(curl)
CPACK_PACKAGES=(dpkg-dev file)
PROFILE_PACKAGES=(libclang-rt-19-dev llvm-19 lld-19 nghttp2-client jq openssl)
TEST_PACKAGES=(
  python3-pytest python3-pytest-xdist python3-requests python3-websockets
  python3-jwt python3-cryptography python3-requests-oauthlib python3-jsonschema python3-yaml
  python3-brotli python3-zstandard python3-h2 python3-grpcio nghttp2-client nghttp2-server
  python3-avro python3-protobuf protobuf-compiler
  chromium chromium-driver python3-selenium
  kcat curl jq zstd git openssl procps sqlite3
  "${CPACK_PACKAGES[@]}" mandoc
)
KAFKA_PACKAGES=(default-jre-headless maven kcat)
REGISTRY_PACKAGES=(default-jre-headless maven curl)
SERVER_CLIENT_PACKAGES=(python3-redis python3-psycopg2 python3-boto3)
BENCH_PACKAGES=(
  python3 wrk nginx-light libnginx-mod-http-lua lua-cjson haproxy kcat sqlite3 openssl libssl-dev
  python3-h2 nghttp2-client nghttp2-server nghttp2-proxy h2o jq zstd g++ cmake ninja-build
  python3-jwt python3-cryptography python3-pytest python3-avro python3-protobuf protobuf-compiler
  python3-yaml "${SERVER_CLIENT_PACKAGES[@]}"
)
SANITIZER_PACKAGES=(libclang-rt-19-dev llvm-19)
LINT_PACKAGES=(git clang-format-19 clang-tidy-19 shellcheck python3-venv)

step() {
  echo "==> $*" >&2
}

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment that opens the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the given packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    step "This is not Debian. If a step fails, install your system's equivalents of: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    # Node from elsewhere comes with its own npm, and Debian's package would remove it.
    [[ $package == npm ]] && command -v npm >/dev/null && continue
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  ((EUID == 0)) || command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
  step "Installing ${missing[*]}"
  as_root apt-get update >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}" >&2 </dev/null ||
    die "cannot install these packages of Debian 12 and 13: ${missing[*]}"
}

configure() {
  step "Configuring"
  cmake -S "$ROOT" --preset "${1:-release}" "${@:2}" --log-level=WARNING >&2
}

# Builds one target. Progress goes to standard error, since a pipeline may own standard output.
build() {
  # Once it has a build file, Ninja configures again whenever that is needed.
  [[ -f $BUILD/build.ninja ]] || configure "${BUILD##*/}"
  step "Building $1"
  cmake --build "$BUILD" --target "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2
}

# Builds build/package/eddy, optimised by a profile of its own work. That takes two whole builds.
build_by_profile() {
  install_packages "${BUILD_PACKAGES[@]}" "${PROFILE_PACKAGES[@]}"
  BUILD=$ROOT/build/instrumented
  build eddy
  step "Training"
  rm -f "$BUILD"/*.prof{raw,data}
  LLVM_PROFILE_FILE=$BUILD/%p.profraw "$ROOT/scripts/lib/training/train" "$BUILD/eddy"
  # A new name makes Ninja compile everything again.
  local profile
  profile=$BUILD/$(date +%s).profdata
  llvm-profdata-19 merge --output "$profile" "$BUILD"/*.profraw
  BUILD=$ROOT/build/package
  configure package -DEDDY_PROFILE="$profile"
  build eddy
}

# Sets EDDY_BIN to a fresh build, unless the caller named a binary of their own.
need_eddy() {
  if [[ -z ${EDDY_BIN:-} ]]; then
    install_packages "${BUILD_PACKAGES[@]}"
    build eddy
  fi
  EDDY_BIN=$(realpath "${EDDY_BIN:-$BUILD/eddy}")
  export EDDY_BIN
}

port_is_taken() {
  (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# Prints a port that nothing listens on. It lies below the range that the kernel hands to clients.
free_port() {
  local port
  while port=$((10000 + RANDOM % 10000)) && port_is_taken "$port"; do :; done
  echo "$port"
}
