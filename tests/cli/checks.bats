#!/usr/bin/env bats
# The helpers and the lint that keep the other tests able to fail.
# shellcheck disable=SC2016 # scripts that are not run
load ../common

@test "a JSON check fails on null, on nothing, and on any value that is not true" {
	echo '{"one": 1, "list": [1, 9], "empty": []}' >out
	expect_json out '.one < 2 and .one >= -1 and all(.list[]; . > 0) and none(.empty[]; true), true'
	for claim in '.absent < 7' '7 >= .absent' '.absent <= .absent' '.list[] > 5' '.empty[] > 5' \
		'all(.empty[]; false)' '.empty | all(false)' .one; do
		run -1 expect_json out "$claim"
	done
	run ! json_holds true </dev/null
	run ! json_holds . <<<'false true'
}

@test "two texts are not the same for being empty, and a pipe fails with any of its commands" {
	expect_same a a
	run -1 expect_same a b
	run -1 expect_same '' ''
	run -1 expect_same null null
	run -1 eval 'false | true'
}

@test "the lint finds each way in which bats overlooks a failure" {
	command -v shfmt || skip "shfmt comes with make lint"
	printf '%s\n' 'check() {' 'a && b' '! a' 'a || { b && false; }' 'for x in 1; do a && b; done' \
		'run a' 'run ! grep a b' 'diff <(a) <(b)' '[[ $(a) == "$(b)" ]]' 'for x in $(a); do b; done' \
		'a | grep -q b' 'a && return' 'if a && ! b; then c; fi' 'a && b' '}' >faulty.bash
	run -1 "$TOP/scripts/check-tests" faulty.bash
	[[ $(cut -d : -f 2 <<<"$output" | sort -n | xargs) == '2 3 4 5 6 7 8 9 10 11' ]]
}

@test "the lint finds includes that point up, and folders and files in a circle" {
	mkdir -p scripts user/{base,cli,tma,phases,simulators,tracee,regions/model} tui engine kmod bpf include
	cp "$TOP/scripts/check-layers" scripts
	echo '#include "base/a.h"' >user/cli/a.c
	echo '#include "phases/a.h"' >user/tma/a.c
	echo 'void b(void); void a(void) { b(); }' | cc -c -x c -o a.o -
	echo 'void a(void); void b(void) { a(); }' | cc -c -x c -o b.o -
	scripts/check-layers a.o
	run -1 scripts/check-layers a.o b.o
	[[ $output == *"files call each other"* ]]
	for fault in user/base:cli user/phases:tma user/simulators:profile user/tracee:trace \
		tui:aggregator engine:base; do
		echo "#include \"${fault#*:}/a.h\"" >"${fault%:*}/fault.c"
		run -1 scripts/check-layers
		rm "${fault%:*}/fault.c"
	done
}
