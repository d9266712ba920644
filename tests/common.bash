# shellcheck shell=bash
# Shared by the bats tests on the host and in the guest. Each test runs in an empty directory.
bats_require_minimum_version 1.5.0

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
export TOP SHARED=$TOP/../shared WORKLOADS=$TOP/build/workloads TOOLS=$TOP/build/tools
export PATH=$TOP/build:$PATH
unset DEBUGINFOD_URLS

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

need_shared() {
	[[ -e $SHARED/$1 ]] && return
	[[ -z ${CI-} ]] || { echo "../shared/$1 is absent, and CI allows no skip" && false; }
	skip "../shared/$1 is absent"
}

# usage: COMMAND | json_holds EXPRESSION
# Plain `jq -e` succeeds when it gets no input at all.
json_holds() {
	jq -en "input | $1" >/dev/null
}

# usage: expect_json FILE [JQ OPTION...] EXPRESSION
expect_json() {
	[[ -s $1 ]] && jq -e "${@:2}" "$1" >/dev/null && return
	echo "not true of $1: ${*: -1}"
	jq -c . "$1" | cut -c1-3000
	false
}

# usage: eventually SECONDS COMMAND...
eventually() {
	local deadline=$((SECONDS + $1))
	until "${@:2}"; do
		((SECONDS < deadline)) || { echo "never true: ${*:2}" && return 1; }
		sleep 0.1
	done
}
