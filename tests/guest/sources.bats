#!/usr/bin/env bats
# The module, BPF and perf give the same events for every kind of target.
load ../common
load ../sources

setup_file() {
	insmod "$HWSAMP_KO"
}

teardown_file() {
	rmmod hwsamp
}

check_source() {
	hwsamp record --source "$1" -a -o out.hws -- "$WORKLOADS/family" 0.2 >ids
	expect_family out.hws "$1" ids 'any(.functions[]; .object == "[kernel]" and .name != null)'

	hwsamp record --source "$1" -o out.hws -- "$WORKLOADS/family" 0.2 >ids
	expect_family out.hws "$1" ids 'all(.tasks[]; .comm | test("family|first|second|child"))'

	record_waiting_family "$1"

	mkdir -p /sys/fs/cgroup/sampled/below
	# shellcheck disable=SC2016,SC2034
	local FAMILY_PREFIX=(sh -c 'echo $$ >/sys/fs/cgroup/sampled/below/cgroup.procs; exec "$@"' sh)
	# Only perf loses the ids of a task that has just been reaped.
	# shellcheck disable=SC2016 # jq's variable
	record_waiting_family "$1" 'all(.tasks[]; .cgroup == "/sampled/below" and .tid > 0 or
		($source == "perf" and .tid == -1))' --cgroup /sampled
	rmdir /sys/fs/cgroup/sampled/below /sys/fs/cgroup/sampled
}

@test "kmod gives the right ids for -a, a command, -p and --cgroup" { check_source kmod; }
@test "bpf gives the right ids for -a, a command, -p and --cgroup" { check_source bpf; }
@test "perf gives the right ids for -a, a command, -p and --cgroup" { check_source perf; }

@test "the module attaches to lists of processes, with their descendants, and of threads" {
	check_attaching kmod
}

has_threads() {
	local threads=(/proc/"$1"/task/*)
	((${#threads[@]} == $2))
}

@test "the module samples a thread that is born between attaching and starting" {
	mkfifo pipe
	"$WORKLOADS/lives" latecomer 0.2 born go 3>&- &
	target=$!
	# Opening a pipe to record to holds the recorder at just that point.
	hwsamp record --source kmod --user -o pipe -p $target -- \
		sh -c "touch go; tail -s 0.1 --pid=$target -f /dev/null" 3>&- &
	eventually 120 grep -qE 'wait_for_partner|fifo_open' /proc/$!/wchan
	touch born
	eventually 60 has_threads $target 2
	hwsamp report - --json <pipe >report.json
	expect_json report.json '[.tasks[] | select(.samples > 30)] | length == 2'
}

@test "the module is chosen, serves two clients at once, and stays while it is open" {
	hwsamp record -a -o outer.hws -- hwsamp record -o inner.hws -- \
		sh -c "! rmmod hwsamp 2>/dev/null && exec '$WORKLOADS/phases' ABAC 0.4"
	for recording in outer.hws inner.hws; do
		hwsamp report $recording --json >report.json
		expect_json report.json '.source == "kmod" and .evidence == "timer"'
		# The shell and the loader are slow enough here to be a phase, which no function rules.
		# The shell's wait for rmmod may cut a span in two.
		# shellcheck disable=SC2016 # jq's variable
		expect_json report.json '[.tasks[] | select(.comm == "phases")][0] |
			(.phase_totals | INDEX(.label)) as $phases |
			[$phases[.phases[].label].functions[0] | select((.percent // 0) > 50).name] |
			reduce .[] as $name ([]; if last == $name then . else . + [$name] end) ==
			["phase_a", "phase_b", "phase_a", "phase_c"]'
	done
}

@test "an ordinary user gets what perf_event_paranoid allows, and the remedy for the rest" {
	echo 3 >/proc/sys/kernel/perf_event_paranoid
	run -1 as_nobody hwsamp record -- true
	[[ $output == *"perf_event_paranoid is 3"*"try: "*sysctl* ]]

	echo 2 >/proc/sys/kernel/perf_event_paranoid
	run -1 as_nobody hwsamp record -a --duration 1
	[[ $output == *"whole CPUs"*"try: run as root"* ]]
	run -1 as_nobody hwsamp record --source kmod -- true
	[[ $output == *"/dev/hwsamp: Permission denied"*"try: run as root"* ]]
	run -0 as_nobody sh -c 'hwsamp record -- phases A 0.1 && hwsamp report hwsamp.hws'
	[[ $output == *"user mode only"*"source perf"*phase_a* ]]
	echo 3 >/proc/sys/kernel/perf_event_paranoid
}
