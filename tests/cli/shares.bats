#!/usr/bin/env bats
# Shares go by period and belong to one event, and time is CPU time.
load ../common

# usage: perf_faults OPTION...
perf_faults() {
	perf record -q -N --no-bpf-event -o perf.data "$@" -- "$WORKLOADS/uneven" faults
}

@test "objects in recordings from real hardware have the shares that perf gives them" {
	need_shared perfdata
	run -0 "$BATS_TEST_DIRNAME/shares_of_perf.py" "$SHARED"/perfdata/*.data
	echo "$output"
	((${#lines[@]} == 1 && output >= 23))
}

@test "samples weigh as much as their periods" {
	perf_faults -e page-faults:u -F 2000
	run -0 "$BATS_TEST_DIRNAME/shares_of_perf.py" perf.data
	[[ $output == 1 ]]
	hwsamp report perf.data --json >report.json
	share=$(perf script -i perf.data -F period,ip,sym |
		awk '{ all += $1 } $3 == "sparse" { own += $1 } END { print 100 * own / all }')
	# shellcheck disable=SC2016
	expect_json report.json --argjson share "$share" \
		'[.functions[] | select(.name == "sparse") | .percent] | (add // 0) - $share | fabs < 0.01'
	expect_json report.json '[.tasks[0].phase_totals[].percent] | add - 100 | fabs < 0.01'
	run -0 hwsamp report perf.data
	grep -A1 FUNCTION <<<"$output" | grep -F "$(jq -r '.functions[0].name' report.json)  (uneven)"
}

@test "of several events the clock is shown, the others are named, and --event takes one" {
	perf_faults -e page-faults/period=1/u -e cpu-clock/period=500000/u
	hwsamp report perf.data --json >report.json
	expect_json report.json '(.event | startswith("cpu-clock")) and .event_samples < .samples'
	expect_json report.json '[.functions[] | select(.name == "dense") | .percent] | (add // 0) < 50'
	run -0 hwsamp report perf.data
	[[ $output == *"Shares     of cpu-clock"*"Also with  --event page-faults"* ]]
	hwsamp report perf.data --json --event page-faults >faults.json
	expect_json faults.json '.functions[0] | .name == "dense" and .percent > 95 and .samples >= 20000'
	expect_json faults.json '.blocks[0].function == "dense" and (.tasks[0].cpu_percent | numbers) > 0'
	hwsamp top perf.data --json --event page-faults | tail -n 1 >top.json
	expect_json top.json --slurpfile report faults.json ".samples == \$report[0].samples"
	run -1 hwsamp report perf.data --event cycles
	[[ $output == *"no samples of 'cycles', only of page-faults"* ]]
}

@test "idle is shown as idle, and never as the busiest task" {
	need_shared perfdata
	file=$SHARED/perfdata/systemwide-mmap2.data
	hwsamp report "$file" --json >report.json
	expect_json report.json '.tasks[0].pid > 0 and (.tasks[-1] | .idle and .percent > 90 and .phases == [])'
	run -0 hwsamp report "$file"
	[[ $output == *"Idle       92.4%"* && $output != *W0.T0* ]]
	hwsamp top "$file" --json | tail -n 1 >top.json
	expect_json top.json '.tasks[0].pid > 0 and .tasks[-1].comm == "idle"'
}

@test "sleep is not drawn as work" {
	hwsamp record -o run.hws -- "$WORKLOADS/uneven" nap
	hwsamp report run.hws --json >report.json
	expect_json report.json '.tasks[0] | (.cpu_percent | numbers) < 30 and .cpu_ns > 2e8 and .cpu_ns < 5e8'
	# shellcheck disable=SC2016
	expect_json report.json '.tasks[0].phases | [range(1; length) as $i | .[$i].start_ns - .[$i - 1].end_ns] | max >= 1.2e9'
	run -0 hwsamp report run.hws
	grep -E '^  \|A[A-Z.]*\.{8}[A-Z.]*[A-Z]\|$' <<<"$output"
}

@test "CPU time includes the kernel's when only user mode is sampled" {
	hwsamp record --user -o run.hws -- "$WORKLOADS/uneven" kernel
	hwsamp top run.hws --json -d 1000 >top.json
	expect_json top.json '.tasks[0].cpu_percent / 100 * .interval_ns | . > 8e8 and . < 1.3e9'
	hwsamp report run.hws --json >report.json
	expect_json report.json '.samples < 300 and (.tasks[0].cpu_ns | . > 9e8 and . < 1.2e9)'
}

# usage: peak_kib COMMAND...
peak_kib() {
	python3 -c '
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' "$@"
}

@test "JSON with long lists takes about as much memory as text" {
	for kind in threads processes functions; do
		"$TOOLS/wide_run" "$kind" 10000 run.hws
		text=$(peak_kib hwsamp report run.hws)
		json=$(peak_kib hwsamp report run.hws --json)
		echo "$kind: $text KiB for text, $json KiB for JSON"
		((json < text * 12 / 10 + 4096))
	done
	hwsamp report run.hws --json | json_holds '.functions | length == 10000'
}
