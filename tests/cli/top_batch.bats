#!/usr/bin/env bats
# top for scripts: batch text and JSON lines.
# shellcheck disable=SC2016
load ../common

# The task called $name, in the last line.
LAST='last.tasks[] | select(.comm == $name)'

expect_lines() {
	jq -s . "$1" >"$1.all"
	expect_json "$1.all" "${@:2}"
}

setup_file() {
	export RECORDING=$BATS_FILE_TMPDIR/abac.hws
	hwsamp record -e cpu-clock -o "$RECORDING" -- "$WORKLOADS/phases" ABAC 0.5 2>/dev/null
}

@test "top --json finds A B A C live, and its last line holds the finished task" {
	hwsamp top --json -d 0.25 -- "$WORKLOADS/phases" ABAC 0.5 >lines
	expect_lines lines --arg name phases "$LAST"' | [.phases[].label] == ["A", "B", "A", "C"]
		and .exit_ns != null and .pid == .tid and .function == "phase_c"
		and ([.phases[] | .start_ns, .end_ns] | . == sort)'
	expect_lines lines 'length >= 6 and [.[].last] == [range(length - 1) | false] + [true]'
	expect_lines lines '([.[].interval_samples] | add) == last.samples'
	expect_lines lines 'first.interval_ns > 100e6 and first.overhead_percent > 0'
}

@test "a replay has a line for each interval, and ends as the report does" {
	hwsamp top "$RECORDING" --json -d 0.1 >lines
	hwsamp report "$RECORDING" --json >report.json
	expect_lines lines --slurpfile report report.json '$report[0] as $r
		| (last.tasks | map({pid, tid, comm, samples, phases})) == ($r.tasks | map({pid, tid, comm, samples, phases}))
		and (length - ($r.end_ns - $r.start_ns) / 1e8 | fabs) <= 1
		and all(.[:-1][]; .interval_ns == 1e8) and last.overhead_percent == null'
	expect_lines lines '[.[] | .interval_ns * (.tasks[0].cpu_percent // 0) / 1e11] | add | . > 1.7 and . < 2.2'
	[[ $(hwsamp top - --json -n 3 -d 0.1 <"$RECORDING" | wc -l) == 3 ]]
}

@test "without a terminal top prints text, and -b leaves stdin alone" {
	run -0 hwsamp top "$RECORDING"
	[[ $output =~ phases.*\|[\ .]*A[A.]*B[B.]*A[A.]*C[C.]*\ *\|\ phase_c && $output == *"lost 0%"* ]]
	echo q | { hwsamp top -b -n 2 -d 0.1 -p $$ >text && [[ $(cat) == q ]]; }
	[[ $(grep -c '^hwsamp top' text) == 2 ]]
}

@test "with --json the command's output goes to stderr, and tasks that ended early are in the last line" {
	hwsamp top --json -d 0.2 -- sh -c "echo hello; $WORKLOADS/phases A 0.1; sleep 1.3; $WORKLOADS/phases B 0.1; exit 3" >lines 2>errors
	grep -qx hello errors
	grep -q 'status 3' errors
	expect_lines lines --arg name phases "[$LAST | .function] | sort == [\"phase_a\", \"phase_b\"]"
	expect_lines lines 'any(.[1:-1][]; none(.tasks[]; .comm == "phases"))'
}

@test "lines are flushed as they come, and a reader that leaves ends top and its command" {
	timeout 60 hwsamp top --json -d 0.2 -- "$WORKLOADS/phases" A 100 | grep -m1 '"phase_a"' >lines
	((PIPESTATUS[0] == 0))
	local pid
	pid=$(jq -es 'last.tasks[0].pid' lines)
	run ! kill -0 "$pid"
}

@test "hostile names stay text in batch and JSON" {
	cp "$WORKLOADS/phases" $'./\e[2J\xff"<b>'
	hwsamp record -o r -- $'./\e[2J\xff"<b>' A 0.1
	hwsamp top r -b >text
	grep -qF '?[2J?"<b>' text
	run -1 grep -qP '\x1b' text
	hwsamp top r --json >lines
	expect_lines lines 'last.tasks[0].comm == "?[2J?\"<b>"'
}

@test "filters choose a cgroup, a workload or a thread, as they do for a report" {
	local filter tasks='[.tasks[] | [.workload, .tid, .samples]] | sort'
	"$TOOLS/busy_machine" busy.hws 12 5 2000
	hwsamp merge -o mix.hws busy.hws "$RECORDING"
	for filter in --cgroup=/services/pool1 --workload=1 --task=W0.T1002; do
		hwsamp report mix.hws "$filter" --json >report.json
		hwsamp top mix.hws "$filter" --json | tail -1 >last.json
		expect_json last.json --slurpfile report report.json \
			"($tasks) as \$shown | \$shown == (\$report[0] | $tasks) and \$shown != []"
	done
	run -0 hwsamp top mix.hws --container absent
	[[ $output == *'the filter keeps none'* ]]
}

@test "misuse and missing files are explained" {
	run -2 hwsamp top "$RECORDING" -p 1
	[[ $output == *"not both"* ]]
	run -2 hwsamp top "$RECORDING" -F 99
	run -2 hwsamp top -d 0 -- true
	run -2 hwsamp top --sort size -- true
	run -1 hwsamp top -b absent.hws
	[[ $output == *"absent.hws"*"try:"* ]]
	head -c -20 "$RECORDING" >cut.hws
	run -0 hwsamp top -b cut.hws
	[[ $output == *truncated* ]]
}
