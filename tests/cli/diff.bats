#!/usr/bin/env bats
# diff, on invented recordings whose every figure is known, and on two real builds.
# shellcheck disable=SC2016
load ../common

# usage: invent FILE LINE...
invent() {
	printf '%s\n' "${@:2}" | "$TOOLS/invent" "$1"
}

# usage: program FILE PARSE SOLVE PRINT [LINE...]
program() {
	invent "$1" "${@:5}" 'task 10 10 app' "run $2 parse" "run $3 solve" "run $4 print"
}

@test "the function that became 20% slower comes first, in nanoseconds, and alone is significant" {
	program before.hws 3000 2000 1000
	program after.hws 3050 2400 960
	hwsamp diff --json before.hws after.hws >diff.json
	expect_json diff.json '[.functions[] | [.name, .before, .after, .significant]] ==
		[["solve", 2e9, 2.4e9, true], ["parse", 3e9, 3.05e9, false], ["print", 1e9, 0.96e9, false]]'
	expect_json diff.json '.unit == "ns" and .before.total == 6e9 and .after.total == 6.41e9'
	hwsamp diff before.hws after.hws >text
	grep -qP '^Change +\+410\.0 ms \(\+6\.8%\)$' text
	grep -qP '^\* +\+400\.0 ms +\+20\.0% +2000\.0 ms +2400\.0 ms +solve  \(app\)$' text
	hwsamp diff after.hws before.hws --rows 1 | grep -P '^\* +-400\.0 ms +-16\.7%'
}

@test "a machine that is slower for all is drift, but not without bound, and not for instructions" {
	program before.hws 3000 2000 1000
	program drifted.hws 3600 2400 1200
	program doubled.hws 6000 4000 2000
	hwsamp diff --json before.hws drifted.hws |
		json_holds 'none(.functions[]; .significant) and (.drift_percent | round) == 20'
	hwsamp diff --json before.hws drifted.hws --noise 0 | json_holds 'all(.functions[]; .significant)'
	hwsamp diff --json before.hws doubled.hws | json_holds 'all(.functions[]; .significant)'
	program before.hws 3000 2000 1000 'event instructions 500'
	program drifted.hws 3600 2400 1200 'event instructions 500'
	hwsamp diff --json before.hws drifted.hws |
		json_holds 'all(.functions[]; .significant) and .functions[0].after == 1800000'
}

@test "the same code that only stalls elsewhere is marked, and needs a larger change" {
	local start=('task 10 10 app' 'run 3000 parse' 'run 1000 solve' 'stall 4')
	invent before.hws "${start[@]}" 'run 1000 solve'
	invent stalled.hws "${start[@]}" 'run 1600 solve'
	invent stuck.hws "${start[@]}" 'run 4000 solve'
	invent longer.hws "${start[@]}" 'run 1300 solve' 'stall 0' 'run 300 solve'
	for expected in 'stalled false true' 'stuck true true' 'longer true false'; do
		expect_same "$expected" "${expected%% *} $(hwsamp diff --json before.hws "${expected%% *}.hws" |
			jq -r '.functions[0] | "\(.significant) \(.stalls_moved)"')"
	done
	hwsamp diff before.hws stalled.hws | grep -P '\+30\.0% .* solve  \(app\) ~$'
}

@test "rates may differ, and a few samples prove nothing" {
	program before.hws 3000 2000 2
	program after.hws 750 500 2 'event cpu-clock 4000000'
	hwsamp diff --json before.hws after.hws | json_holds 'none(.functions[]; .significant) and
		[.functions[] | .after - .before] == [6e6, 0, 0]'
}

@test "functions are matched across paths, versions, names of programs and numbers of clones" {
	invent before.hws 'task 10 10 old' 'object /a/old 1' 'run 900 solve.isra.0' 'run 100 retired' \
		'object /lib/libz.so.1.2 2' 'run 50 ?a' 'run 50 ?b' 'run 30 retired2' \
		'object /lib/libsame.so 3' 'run 70 ?c' 'run 20 ?d'
	invent after.hws 'task 20 20 new' 'object /b/new 4' 'run 200 fresh' 'run 900 solve.constprop.3.part.0' \
		'object /lib/libz.so.1.3 5' 'run 100 ?a' \
		'object /usr/lib/libsame.so 3' 'run 70 ?c' 'run 25 ?d'
	hwsamp diff --json before.hws after.hws >diff.json
	expect_json diff.json '[.functions[] | [.name, .start, .object, .before_samples, .after_samples]] == [
		["fresh", null, "/b/new", 0, 200], ["retired", null, "/a/old", 100, 0],
		["retired2", null, "/lib/libz.so.1.2", 30, 0], [null, "0x10", "/usr/lib/libsame.so", 20, 25],
		["solve", null, "/b/new", 900, 900], [null, "0x0", "/usr/lib/libsame.so", 70, 70],
		[null, null, "/lib/libz.so.1.3", 100, 100]]'
	hwsamp diff before.hws after.hws >text
	grep -qP ' new .* fresh  \(new\)$' text
	grep -qP ' gone .* retired  \(old\)$' text
	grep -qP ' unnamed code in libz.so.1.3$' text
}

@test "repeated runs are judged by how much they vary" {
	local wild=(1000 2000 1400 1100 2600 1900)
	for run in 0 1 2; do
		program "before$run.hws" "${wild[run]}" $((8000 + run)) 500 'target app'
		program "after$run.hws" "${wild[run + 3]}" $((8400 + run)) 500 'target app'
	done
	hwsamp merge -o before.hws before?.hws
	hwsamp merge -o after.hws after?.hws
	hwsamp diff --json before.hws after.hws | json_holds '.before.runs == 3 and
		[.functions[] | select(.significant) | [.name, .before, .after]] == [["solve", 8001e6, 8401e6]]'
}

@test "what cannot be compared is refused, and names stay text" {
	program time.hws 30 20 10
	program misses.hws 30 20 10 'event cache-misses 100'
	run -1 hwsamp diff time.hws misses.hws
	[[ $output == *'time.hws is of cpu-clock, but misses.hws is of cache-misses'* ]]
	run -1 hwsamp diff time.hws time.hws --pid 11
	[[ $output == *'no samples to compare'* ]]
	run -1 hwsamp diff time.hws absent.hws
	run -2 hwsamp diff time.hws
	run -2 hwsamp diff time.hws time.hws time.hws
	invent odd.hws 'task 10 10 app' 'run 5 a\033[2J\377%s'
	hwsamp diff time.hws odd.hws | grep -F 'a?[2J?%s'
}

@test "a real program is compared with its rebuild" {
	cc -O1 -D_GNU_SOURCE -o rebuilt "$TOP/tests/workloads/phases.c"
	hwsamp record -e cpu-clock -o before.hws -- "$WORKLOADS/phases" AB 0.2
	hwsamp record -e cpu-clock -o after.hws -- ./rebuilt ABBB 0.2
	hwsamp diff --json before.hws after.hws |
		json_holds '.functions[0] | .name == "phase_b" and .significant and .before > 0'
}
