# shellcheck shell=bash
# For the tests of exports and estimates: small results, written out in tests/fuzz/seeds.
export SEEDS=$TOP/tests/fuzz/seeds

# usage: result DIRECTORY markers|instructions [JQ OPTION...] [JQ FILTER]
result() {
	mkdir -p "$1"
	(($# > 2)) || set -- "$@" .
	jq "${@:3}" "$SEEDS/regions_json/$2.json" >"$1/regions.json"
}

# usage: expect_lines FILE LINE...
expect_lines() {
	diff <(printf '%s\n' "${@:2}") "$1"
}

# Makes ./words, which prints each of its arguments in brackets.
make_words() {
	printf '#!/bin/sh\nprintf "[%%s]" "$@"\necho\n' >words
	chmod +x words
}

# A filter for `result DIRECTORY markers`: region 2 gets no program.
export WITH_PROGRAMS='.regions[] |= if .id == 2 then . else .program = {path: "programs/\(.id)",
	warmup_instruction: 100, start_instruction: (1000 * .id), end_instruction: (2000 * .id)} end'
