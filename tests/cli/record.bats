#!/usr/bin/env bats
# `record`, `report` and `view`, on programs that the tests start.
load ../common
load ../sources

setup_file() {
	SOURCES=$(hwsamp doctor --json | jq -r '.checks[] | select(.available).name' | grep -xE 'kmod|bpf|perf')
	export SOURCES
}

@test "each source follows the threads and children of a command and of a process" {
	[[ $SOURCES == *perf* ]]
	for source in $SOURCES; do
		hwsamp record --source "$source" -o out.hws -- "$WORKLOADS/family" 0.1 >ids
		expect_family out.hws "$source" ids
		record_waiting_family "$source"
	done
}

@test "each source attaches to lists of processes, with their descendants, and of threads" {
	for source in $SOURCES; do check_attaching "$source"; done
}

@test "attaching to its own parent leaves hwsamp out, and a missing id is named" {
	bash -c 'hwsamp record -F 5000 -o out.hws -p $$ --duration 0.3; true'
	hwsamp report out.hws --json | json_holds 'none(.tasks[]; .comm == "hwsamp")'
	run -1 hwsamp record -p "$$, 2147483647"
	[[ $output == *'there is no process 2147483647'* ]]
	run -1 hwsamp record -t 2147483647
	[[ $output == *'there is no thread 2147483647'* ]]
	run -2 hwsamp record -p ''
	run -2 hwsamp record -p 1 -t 1
}

@test "a program with phases A B A C has three, in that order" {
	hwsamp record -o out.hws -- "$WORKLOADS/phases" ABAC 0.4
	hwsamp report out.hws --json >report.json
	expect_phases report.json phases ABAC
	expect_json report.json '[.tasks[0].phase_totals[].functions[0].name] ==
		["phase_a", "phase_b", "phase_c"]'
	hwsamp report out.hws | grep -E '\|A+B+A+C+\|'
}

# usage: expect_shares_of_perf WORKLOAD
# All sample one run, because the kernel's share differs by several points from one to the next.
# At a quarter of this rate, chance alone would now and then put two of them 3 points apart.
expect_shares_of_perf() {
	local command name source recorders=()
	command=$("$SHARED/judge/workloads-open" . "$1" | cut -f3)
	name=$(basename "${command%% *}")
	for source in $SOURCES; do
		recorders+=(hwsamp record --source "$source" -e cpu-clock -F 7919 -o "$source.hws" --)
	done
	eval "${recorders[*]} perf record -q -B -N --no-bpf-event -e cpu-clock -F 7901 -o perf.data -- $command" >/dev/null
	perf report -i perf.data --stdio -n --comms "$name" --sort dso 2>/dev/null |
		awk '/%/ && !/^#/ { print $3, $2 }' | sed 's/kernel.kallsyms/kernel/' |
		jq -Rn '[inputs | split(" ") | {(.[0]): (.[1] | tonumber)}] | add' >perf.json
	for source in $SOURCES; do
		hwsamp report "$source.hws" --comm "$name" --json | jq --slurpfile perf perf.json '
			def shares: add as $all | map_values(100 * . / $all);
			($perf[0] | shares) as $theirs |
			([.objects[] | {(.object | sub(".*/"; "")): .samples}] | add | shares) as $ours |
			$theirs + $ours | with_entries(.value = ($ours[.key] // 0) - ($theirs[.key] // 0))
		' >differences.json
		echo "# $1, $source: $(jq 'map(fabs) | max' differences.json) points from perf" >&3
		expect_json differences.json 'length >= 2 and all(fabs <= 3)'
	done
}

@test "objects' shares are within 3 points of perf's, for xz and sqlite" {
	need_shared judge/workloads-open
	expect_shares_of_perf xz
	expect_shares_of_perf sqlite
}

@test "a killed recorder leaves a truncated file that lacks at most the last second" {
	"$WORKLOADS/phases" A 60 3>&- &
	spinner=$!
	hwsamp record -o out.hws -p $spinner 3>&- &
	recorder=$!
	has_samples() { hwsamp report out.hws --json 2>/dev/null | json_holds '.samples > 1000'; }
	eventually 30 has_samples
	killed_ns=$(python3 -c "import os, time; now = time.monotonic_ns(); os.kill($recorder, 9); print(now)")
	kill $spinner
	hwsamp report out.hws --json >report.json 2>errors
	grep truncated errors
	expect_json report.json ".truncated and $killed_ns - .end_ns <= 1e9 and
		.functions[0].name == \"phase_a\""
}

@test "a recording reads the same once its binary is gone" {
	cp "$WORKLOADS/phases" program
	hwsamp record -o out.hws -- ./program AB 0.1
	hwsamp report out.hws >before
	rm program
	hwsamp report out.hws | diff before -
	grep phase_b before
	hwsamp report - <out.hws | grep phase_b
	[[ $(stat -c %a out.hws) == 600 ]]
}

top_function() {
	hwsamp record --user -o out.hws -- "$@"
	hwsamp report out.hws --json | jq -c '.functions[0]'
}

@test "a stripped program has functions, and names if its debug file is at hand" {
	start=$(top_function "$WORKLOADS/phases" B 0.1 | jq .start)
	objcopy --only-keep-debug "$WORKLOADS/phases" program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug "$WORKLOADS/phases" program
	top_function ./program B 0.1 | json_holds ".name == \"phase_b\" and .start == $start"
	objcopy --only-keep-debug "$WORKLOADS/family" program.debug
	top_function ./program B 0.1 | json_holds ".name == null and .start == $start"
}

@test "C++ names are demangled, and static programs and the vDSO are known" {
	g++ -O1 -static -x c++ -o program - <<-EOF
		#include <time.h>
		namespace shape { template <int N> struct Grid {
			__attribute__((noinline)) void sweep() { for (volatile int i = 0; i < 99999999;) i = i + N; }
		}; }
		int main() {
			shape::Grid<1>().sweep();
			timespec now;
			for (int i = 0; i < 3000000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
		}
	EOF
	hwsamp record -o out.hws -- ./program
	hwsamp report out.hws --json >report.json
	expect_json report.json 'any(.functions[]; .name == "shape::Grid<1>::sweep")'
	expect_json report.json 'any(.functions[]; .object == "[vdso]" and .start != null)'
	id=$(readelf -n program | awk '/Build ID/ { print $3 }')
	expect_json report.json "any(.objects[]; .build_id == \"$id\")"
}

@test "record passes on the command's status, input and output" {
	run -7 hwsamp record -o out.hws -- sh -c 'exit 7'
	run -139 hwsamp record -o out.hws -- sh -c 'kill -SEGV $$'
	[[ $(echo words | hwsamp record -o out.hws -- cat) == words ]]
	inherited='ulimit -n; ls /proc/self/fd; grep "Sig[IB]" /proc/self/status'
	expect_same "$(hwsamp record -o out.hws -- sh -c "$inherited")" "$(sh -c "$inherited")"
}

@test "--duration and SIGTERM both leave a whole file" {
	hwsamp record -o out.hws --duration 0.2 -- "$WORKLOADS/phases" A 60
	hwsamp report out.hws --json | json_holds '.truncated == false and .samples > 0'
	hwsamp record -o ended.hws -- sh -c "touch started; exec '$WORKLOADS/phases' A 60" 3>&- &
	eventually 30 test -e started
	kill $!
	wait $! || status=$?
	((status == 143))
	hwsamp report ended.hws --json | json_holds '.truncated == false'
}

@test "a program that outlives SIGTERM is named" {
	(trap '' TERM && hwsamp record -o out.hws --duration 10ms -- "$WORKLOADS/spinner" 0 go 2>log 3>&-)
	touch go
	grep 'spinner (process [0-9]*) has not ended on SIGTERM' log
}

@test "a failure to start names its cause, and leaves the last recording in place" {
	echo earlier >out.hws
	run -1 hwsamp record -o out.hws -- no-such-program
	[[ $output == *"command not found"*"try: "* ]]
	run -1 hwsamp record -o out.hws -p 2147483647
	[[ $output == *"no process 2147483647"* ]]
	[[ $(<out.hws) == earlier && ! -e out.hws.old ]]
	run -1 hwsamp record -o missing/out.hws -- touch ran
	[[ $output == *"cannot create missing/out.hws"* && ! -e ran ]]
	run -1 hwsamp report out.hws
	[[ $output == *"not a recording"* ]]
}

@test "misuse exits with 2" {
	for words in '' nonsense record 'record true' 'record -F 0 -- true' 'record -F 9 -c 9 -- true' \
		'record --source ebpf -- true' 'record --' 'record --user --kernel -- true' \
		'report a b' 'view --what a'; do
		# shellcheck disable=SC2086
		run -2 hwsamp $words
	done
}

@test "view prints each event on a line, in time order" {
	hwsamp record -o out.hws -- "$WORKLOADS/family" 0.05 >ids
	hwsamp view out.hws >events
	sort -c -s -n -k1,1 events
	[[ $(grep -c ' fork ' events) == 3 ]]
	grep " session .* evidence=$(hwsamp report out.hws --json | jq -r .evidence) " events
	grep -E ' stream .* unit=(nanoseconds|cycles|instructions) ' events
	expect_same "$(awk '$4 == "sample"' events | wc -l)" "$(hwsamp report out.hws --json | jq .samples)"
	grep -E " W0\.T$(awk '/child/ { print $3 }' ids) sample .* at=spin_child\+0x" events
}

@test "doctor gives a remedy for all that is missing" {
	hwsamp doctor --json >doctor.json
	expect_json doctor.json '.source != null and
		all(.checks[]; .available or (.detail != null and .remedy != null))'
	if json_holds '.source != "kmod"' <doctor.json; then
		run -1 hwsamp record --source kmod -- true
		[[ $output == *"try: "* ]]
	fi
}
