#!/usr/bin/env bats
# Code that JIT compilers make, named by perf maps and jitdumps.
load ../common
load stress

# Perf maps are always in /tmp.
teardown() {
	cat ./*.json | jq '.tasks[].pid' | sort -u | xargs -I PID rm -f /tmp/perf-PID.map
}

@test "anonymous code without names is labelled approximate" {
	record_report r -- "$WORKLOADS/toy_jit" none 0.05 protect
	expect r 'object("[anon]") > 100 and any(.caveats[]; test("approximate"))'
}

@test "a jitdump that is written at exit tells code at one address apart by time" {
	for protection in '' protect; do
		record_report r -- "$WORKLOADS/toy_jit" dump 0.15 $protection
		expect r 'object("[anon]") == 0 and (in("loop_b") / in("loop_a") | . > 1.7 and . < 2.3)'
	done
	rm jit-*.dump
	hwsamp merge -o twice.hws r.hws r.hws
	hwsamp report twice.hws --json >twice.json
	expect twice "in(\"loop_a\") == 2 * $(jq '.functions[] | select(.name == "loop_a").samples' r.json)"
	hwsamp view twice.hws --restated | grep ' jit .* name=loop_b bytes=\[11\]'
}

@test "a perf map is followed as it grows, and one that comes at exit names the past" {
	record_report r -- "$WORKLOADS/toy_jit" map 0.4
	expect r 'object("[anon]") == 0 and in("loop_a") > 150 and in("loop_b") > 700'
	record_report late -- "$WORKLOADS/toy_jit" late-map 0.15
	expect late 'object("[anon]") == 0 and in("loop_b") > 350'
}

@test "names that come after a rotation are told of, and reach the earlier files in a merge" {
	run -0 hwsamp record --user -e cpu-clock --rotate-every 0.1 -o r -- "$WORKLOADS/toy_jit" late-map 0.15
	[[ $output == *"names of JIT code came late"*"merge --align parts"* ]]
	hwsamp merge --align parts -o whole.hws r.0*
	hwsamp report whole.hws --json >whole.json
	expect whole 'object("[anon]") == 0 and in("loop_b") > 350'
}

@test "a map that is written when hwsamp ends the program is read" {
	record_report r --duration 1s -- "$WORKLOADS/toy_jit" late-map 600
	expect r 'object("[anon]") == 0 and in("loop_b") > 0'
}

@test "a perf map that is stale, a pipe or a link is not believed" {
	toy="exec $WORKLOADS/toy_jit none 0.1"
	record_report stale -- sh -c "echo nonsense >/tmp/perf-\$\$.map; touch -d -1hour /tmp/perf-\$\$.map; $toy"
	expect stale 'none(.caveats[]; test("lacks names"))'
	for make in mkfifo 'ln -s /dev/zero'; do
		record_report "${make% *}" -- sh -c "$make /tmp/perf-\$\$.map; $toy" 2>log
		grep 'warning: JIT code of process .* not a regular file' log
	done
	expect mkfifo 'any(.caveats[]; test("not a regular file")) and object("[anon]") > 200'
}

@test "the hot methods of a JVM appear by name" {
	record_report r -- java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-Inline \
		-XX:TieredStopAtLevel=1 "$TOP/tests/workloads/jit/Hot.java" 1
	expect r 'in("long Hot.hotMultiply(long)") > 200 and in("long Hot.hotShift(long)") > 200'
	expect r 'object("[anon]") < .samples / 50 and ([.tasks[] | select(.comm | test("^hot-"))] | length) == 8'
}

@test "the hot functions of Node appear by name, from a perf map and from a jitdump" {
	for option in --perf-basic-prof --perf-prof; do
		record_report "r$option" -- node $option --no-turbo-inlining "$TOP/tests/workloads/jit/hot.js" 0.5
		for name in hotMultiply hotShift; do
			expect "r$option" "[.functions[] | select(.name // \"\" | test(\"$name\")).samples] | add > 100"
		done
		expect "r$option" 'object("[anon]") < .samples / 50 and .caveats == []'
	done
}
