#!/usr/bin/env bats
# What needs no PMU. tests/guest/hardware.bats has the rest.
load ../common

has_pmu() {
	hwsamp doctor --json | json_holds '.checks[] | select(.name == "pmu") | .available'
}

@test "doctor --verify passes on this machine's counters, and never without any" {
	run --separate-stderr hwsamp doctor --verify --json
	echo "$output" >verdicts
	if has_pmu; then
		expect_json verdicts '.verdict == "pass"'
	else
		expect_json verdicts '.verdict == "unchecked" and .findings == []'
		# shellcheck disable=SC2154 # run sets it.
		[[ $status == 1 && $stderr == *'nothing was verified'* ]]
	fi
}

@test "a rate above the kernel's limit is lowered aloud, and samples bear the real period" {
	local most
	most=$(cat /proc/sys/kernel/perf_event_max_sample_rate)
	run -0 hwsamp record -o r --evidence timer -F $((most + 1)) -- "$WORKLOADS/phases" A 0.01
	[[ $output == *"sampling at $most Hz"* ]]
	[[ $(hwsamp view r | grep -m1 ' sample ') == *" period=$((1000000000 / most)) "* ]]
}

@test "an event that cannot be had fails by name, and the command never runs" {
	for event in cycles,instructions cycles:x gpu/busy/ cpu-clock:pp no-such-event; do
		run -1 hwsamp record -o r -e $event -- touch ran
		[[ $output == 'hwsamp: '* && ! -e ran && ! -e r ]]
	done
	run -2 hwsamp record --evidence lbr -- true
	run -0 hwsamp record -o r -e ' CPU-Clock:u' -- true
	hwsamp view r | grep ' name=cpu-clock .*flags=0x12 '
}
