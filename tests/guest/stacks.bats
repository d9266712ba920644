#!/usr/bin/env bats
# The three sources give the same call stacks, and the kernel survives any registers.
load ../common
load ../stacks

setup_file() {
	[[ -d /sys/module/hwsamp ]] || insmod "$HWSAMP_KO"
}

teardown_file() {
	eventually 10 rmmod hwsamp
}

check_source() {
	hwsamp record -g --source "$1" -F 300 -o run.hws -- "$WORKLOADS/callers" 0.06 "${WAYS[@]}" kernel garbage
	expect_callers run.hws
	expect_share 100 'main;.*;do_syscall_64' ';entry_SYSCALL[^;]*;do_syscall_64'
	expect_no_garbage run.hws
}

@test "kmod unwinds all kinds of frame, and takes no garbage for one" { check_source kmod; }
@test "bpf unwinds all kinds of frame, and takes no garbage for one" { check_source bpf; }
@test "perf unwinds all kinds of frame, and takes no garbage for one" { check_source perf; }

@test "on whole CPUs, the module copies a stack of 150 kB and --off-cpu finds a sleep" {
	hwsamp record --off-cpu -a -F 200 -o run.hws -- sh -c "'$WORKLOADS/callers' 0.2 deeper; sleep 0.3"
	fold run.hws --comm callers
	expect_share 90 'recurse[*0-9]*;leaf' "$ROOT;deeper;recurse[*]1500;leaf"
	fold run.hws --comm sleep --off-cpu
	expect_share 95 'do_nanosleep' '^[^[].*;clock_nanosleep;.*;do_nanosleep;.*schedule'
}
