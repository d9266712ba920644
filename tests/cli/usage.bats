#!/usr/bin/env bats
# What all commands have in common: help, and what they say when they are misused.
load ../common

setup_file() {
	export RECORDING=$BATS_FILE_TMPDIR/run.hws
	hwsamp record -o "$RECORDING" -- "$WORKLOADS/phases" AB 0.1
}

@test "each command takes -h, and no heading of its help is empty" {
	commands=$(hwsamp --help | grep -oP '^  \K[a-z]+(?=  )')
	for command in $commands; do
		hwsamp "$command" -h >help
		cmp help <(hwsamp "$command" --help)
		run -1 grep -Pzo '\n [A-Z][^\n]*:\n\n' help
	done
}

@test "a program without its '--' is recognised, whatever follows it" {
	printf '#!/bin/sh\ntouch ran\n' >script
	chmod +x script
	for command in top tma reuse 'regions -o out'; do
		read -ra words <<<"$command"
		run -1 hwsamp "${words[@]}" ./script -z
		[[ $output == *"./script is a program"*"put '--' before it"* ]]
		run -2 hwsamp "${words[@]}" sort -k 2 file
		[[ $output == *"/sort, put '--' before it"* ]]
	done
	run -2 hwsamp record sort -k 2 file
	[[ $output == *'hwsamp record -- sort'* && ! -e ran ]]
	install -m 755 "$RECORDING" sort
	hwsamp top -b sort
}

@test "options that would be ignored are refused" {
	for command in top tma reuse; do
		for option in -F100 --memory --evidence=timer --duration=1; do
			run -2 hwsamp "$command" "$RECORDING" "$option"
			[[ $output == *'leave out the sampling options'* ]]
		done
	done
	run -2 hwsamp tma --time 1-2 -- true
	run -2 hwsamp reuse --workload 1 -- true
	run -2 hwsamp record -e cpu-clock -e task-clock -- true
	run -0 hwsamp tma --plan --cpuid GenuineIntel-6-9E-A --const SMT=1
	[[ $output == *'have no #smt;'* ]]
	run -0 hwsamp tma --plan --cpuid GenuineIntel-6-9E-A --const '#SMT_on=1'
	[[ $output != *warning* ]]
}

@test "an event of the kernel's is not blamed on the PMU" {
	run -1 hwsamp record -e page-faults -- true
	[[ $output == *"page-faults is the kernel's event"* ]]
}

@test "doctor's titles do not run into its answers" {
	hwsamp doctor >out
	run -1 grep -P '^(yes|no )  .{20}\S' out
}

@test "top and regions tell the workloads of a mix apart" {
	hwsamp merge -o mix.hws "$RECORDING" "$RECORDING"
	hwsamp top -b mix.hws | grep -E '^ *[0-9]+ W1 phases '
	run -0 hwsamp regions -o out mix.hws
	[[ $output == *' of W0), the busiest process'*'--workload, --pid or --comm'* ]]
}

@test "regions warns of exports that it outdates, and keeps them" {
	run -0 hwsamp regions -o out "$RECORDING"
	[[ $output != *warning* ]]
	hwsamp export out --format simpoint
	run -0 hwsamp regions -o out --max-k 2 "$RECORDING"
	[[ $output == *'any results there, are of the earlier regions'* ]]
	[[ -s out/simpoint/run.bb ]]
}
