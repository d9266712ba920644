# shellcheck shell=bash
# Shared by the bats tests on the host and in the guest. Each test runs in an empty directory.
bats_require_minimum_version 1.5.0
# A failure counts inside a pipe and a command substitution too. scripts/check-tests finds the rest.
set -o pipefail
shopt -s inherit_errexit

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
export TOP SHARED=$TOP/../shared WORKLOADS=$TOP/build/workloads TOOLS=$TOP/build/tools
export PATH=$TOP/build:$PATH
unset DEBUGINFOD_URLS

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

need_shared() {
	[[ -e $SHARED/$1 ]] && return
	[[ -n ${CI-} ]] || skip "../shared/$1 is absent"
	echo "../shared/$1 is absent, and CI allows no skip"
	false
}

# usage: COMMAND | json_holds [JQ OPTION...] EXPRESSION
# Holds if the expression gives at least one value, and all are true: `jq -e` heeds only the last.
# In jq null is less than every number, so both sides of an ordering go through arithmetic, which
# refuses null. all() refuses an empty list: where that may be, use none().
json_holds() {
	local expression=${*: -1} operator answers
	for operator in '<' '<=' '>' '>='; do
		expression=${expression//[[:space:]]"$operator"[[:space:]]/ - 0 $operator 1 * }
	done
	answers=$(jq "${@:1:$#-1}" '
		def all(items; test): [items | test] | if . == [] then error("all() of nothing") else all end;
		def all(test): all(.[]; test);
		def none(items; test): any(items; test) | not;'"$expression") &&
		[[ $answers$'\n' =~ ^(true$'\n')+$ ]]
}

# usage: expect_json FILE [JQ OPTION...] EXPRESSION
expect_json() {
	json_holds "${@:2}" <"$1" && return
	echo "not true of $1: ${*: -1}"
	jq -c . "$1" | cut -c1-3000
	false
}

# usage: expect_same TEXT TEXT   Neither may be empty or null, as after a command that failed.
expect_same() {
	[[ -n $1 && $1 != null && $1 == "$2" ]] && return
	echo "expected two equal texts, beginning: ${1:0:200}"
	diff - <(echo "$2") <<<"$1"
	false
}

# usage: eventually SECONDS COMMAND...
eventually() {
	local deadline=$((SECONDS + $1))
	until "${@:2}"; do
		((SECONDS < deadline)) || { echo "never true: ${*:2}"; return 1; }
		sleep 0.1
	done
}
