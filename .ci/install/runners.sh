#!/usr/bin/env bash
# Installs the real test runners under $SPECORCH_TOOLS/runners:
#   js/node_modules   Vitest, Jest, Mocha, Bun, Playwright, pnpm, fast-check 4, and fast-check 5 as `fast-check-5`
#   venv              pytest, Hypothesis, uv
#   old_uv            uv 0.8, which reads `--no-build` differently
#   go/bin            Go
#   cargo/bin         cargo-nextest
#   gradle/bin        Gradle
#   dotnet/lib/dotnet the .NET SDK
# Maven with an offline repository, JUnit, RSpec and PHPUnit are Debian's.
set -euo pipefail

tools="${SPECORCH_TOOLS:?names the folder that holds the test tools}"
"$(dirname "$0")/node.sh"
export PATH="$tools/node/bin:$PATH"
group=runners
# shellcheck source=.ci/provide.sh
source "$(dirname "$0")/../provide.sh"

install_old_uv() {
    install_venv "$@"
}

install_go() {
    install_conda "$@"
}

install_dotnet() {
    install_conda "$@"
}

# It runs on the same Java as Maven.
install_gradle() {
    install_conda "$1" --no-deps "$2"
}

install_cargo() {
    local installed
    if installed=$(command -v cargo-nextest); then
        mkdir -p "$1/bin"
        ln -s "$installed" "$1/bin/cargo-nextest"
    else
        cargo install --locked --root "$1" "$2"
    fi
}

provide js vitest@5.1.2 jest@30.5.2 fast-check@4.11.1 fast-check-5@npm:fast-check@5.0.1 pnpm@12.30.1 \
    mocha@12.0.3 bun@1.5.0 @playwright/test@1.66.1
provide venv pytest==9.2.0 hypothesis==6.177.3 uv==0.13.15
provide old_uv uv==0.8.22
provide go go-nocgo=1.26.3
provide cargo cargo-nextest@0.9.143
provide gradle gradle=9.3.1
provide dotnet dotnet-sdk=10.0.401
provide_debian default-jdk-headless maven junit5 libsurefire-java libmaven-compiler-plugin-java \
    libmaven-resources-plugin-java ruby-rspec phpunit
