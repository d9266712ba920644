#!/usr/bin/env bats
# Recording call stacks and off-CPU time. report_views.bats has what is made of them.
load ../common
load ../screen
load ../sources
load ../stacks

# Away from the user's build-id cache.
export HOME=$BATS_FILE_TMPDIR

teardown() {
	close_screen
}

need_bpf() {
	hwsamp record --source bpf -o probe.hws -- true || skip "this user may not use BPF"
}

expect_whole() {
	hwsamp report "$1" --json >report.json
	expect_json report.json '.calls.samples > 100 and .calls.cut_samples <= 0.02 * .calls.samples'
}

@test "source perf unwinds through libraries, handlers, recursion and assembly, and the file stands alone" {
	cp "$WORKLOADS/callers" app
	hwsamp record -g --source perf -o run.hws -- ./app 0.08 "${WAYS[@]}"
	rm app
	expect_callers run.hws
	expect_whole run.hws
	cp folded original
	hwsamp merge -o copy.hws run.hws
	fold copy.hws
	diff original folded
	hwsamp view run.hws >events
	grep -q ' sample .* stack=leaf+0x[0-9a-f]*;inlined+0x[0-9a-f]*;repeat+' events
}

@test "source bpf does the same, with the kernel's frames and a stack of 150 kB" {
	need_bpf
	hwsamp record -g --source bpf -o run.hws -- "$WORKLOADS/callers" 0.08 "${WAYS[@]}"
	expect_callers run.hws
	hwsamp record -g --source bpf -o run.hws -- "$WORKLOADS/callers" 0.1 deeper kernel
	fold run.hws
	expect_share 95 'recurse[*0-9]*;leaf' "$ROOT;deeper;recurse[*]1500;leaf"
	expect_share 95 'in_kernel.*do_syscall_64' "$ROOT;in_kernel;syscall;entry_SYSCALL[^;]*;do_syscall_64"
}

@test "a stack that is cut short is marked, counted and warned of" {
	run -0 hwsamp record --stack-size 8Ki -o run.hws -- "$WORKLOADS/callers" 0.1 deep inlined
	[[ $output == *"call stacks were cut short"* ]]
	fold run.hws
	expect_share 95 'recurse[*0-9]*;leaf' '^\[cut\];recurse[*][0-9]+;leaf'
	expect_share 95 'inlined' "$ROOT;inlined"
	hwsamp report run.hws --json >report.json
	hwsamp view run.hws >events
	expect_json report.json ".calls.cut_samples == $(grep -c ' sample .* is_cut=1' events) and .calls.cut_samples > 50"
}

@test "garbage in the stack and frame pointers puts no data in the file" {
	hwsamp record -g --source perf -o run.hws -- "$WORKLOADS/callers" 0.2 garbage
	fold run.hws
	expect_no_garbage run.hws
}

@test "stacks of C++, python3 and a stripped Go program reach their roots" {
	g++ -O2 -g -o app "$TOP/tests/workloads/callers.cc"
	hwsamp record -g -o run.hws -- ./app 150
	expect_whole run.hws
	fold run.hws
	expect_share 95 '__introsort_loop' '^_start;.*;shop::repeat;shop::Sorting::run;(std::)?sort<'

	hwsamp record -g -o run.hws -- /usr/bin/python3 "$TOP/tests/workloads/callers.py" 30
	expect_whole run.hws
	fold run.hws
	expect_share 99 ';deflate' '^_start;.*;Py_BytesMain;.*;_PyEval_EvalFrameDefault;.*deflate'

	GOCACHE=$TOP/build/go-cache GOPROXY=off go build -ldflags='-s -w' -o app "$TOP/tests/workloads/go/callers.go"
	hwsamp record -g -o run.hws -- ./app 300
	expect_whole run.hws
	fold run.hws
	expect_share 95 'main.recurse.*sort.Slice' '^runtime.goexit;main.main.func1;main.recurse[*]301;main.sortSome;sort.Slice'
	expect_share 90 'main.allocate.*systemstack' '^runtime.goexit;runtime.main;main.main;main.allocate;'
}

@test "a program with only .debug_frame is unwound" {
	gcc -O2 -g -D_GNU_SOURCE -fno-asynchronous-unwind-tables -o app "$TOP/tests/workloads/callers.c"
	hwsamp record -g -o run.hws -- ./app 0.1 realigned
	fold run.hws
	expect_share 95 'leaf' "$ROOT;realigned;leaf"
}

@test "a perf.data gives its DWARF stacks and its chains of frame pointers" {
	local record=(perf record -q -N --no-bpf-event -e cpu-clock:u -F 997 -m 4M -o perf.data)
	"${record[@]}" --call-graph dwarf,40000 -- "$WORKLOADS/callers" 0.06 "${WAYS[@]}"
	expect_callers perf.data
	hwsamp merge -o run.hws perf.data
	expect_callers run.hws

	gcc -O1 -g -D_GNU_SOURCE -fno-omit-frame-pointer -o app "$TOP/tests/workloads/callers.c"
	"${record[@]}" -g -- ./app 0.06 deep realigned
	fold perf.data
	expect_share 95 'recurse[*0-9]*;leaf' '^\[cut\];recurse[*]126;leaf'
	expect_share 95 'repeat.*leaf' '^[^[].*;main;repeat;(realigned;)?leaf'
}

@test "each of a series of rotated files has its callers' names" {
	hwsamp record -g -o part --rotate-every 0.1 -- "$WORKLOADS/callers" 0.35 inlined
	fold part.0002
	expect_share 95 'leaf' "$ROOT;inlined;outer_inline;inner_inline;leaf"
}

@test "what top saves has the stacks and the times" {
	open_screen 100 28 "hwsamp top --off-cpu -d 0.1 -- '$WORKLOADS/callers' 0.2 inlined"
	see ENDED
	press e
	see 'Saved \d+ samples.*top-1.hws'
	fold top-1.hws
	expect_share 95 'leaf' "$ROOT;inlined;outer_inline;inner_inline;leaf"
	hwsamp report top-1.hws --json >report.json
	expect_json report.json '.off_cpu.threads[0].running_ns > 1.9e8'
}

# shellcheck disable=SC2016 # jq's variables
@test "--off-cpu finds known sleeps and lock waits by stack, and the times add up" {
	need_bpf
	hwsamp record --off-cpu -o run.hws -- "$WORKLOADS/waits" 15 >own
	hwsamp report run.hws --json >report.json
	expect_times report.json own 'near(.wall_ns; $own.lived) and .wall_ns == .running_ns + .waiting_ns + .blocked_ns and
		near(.running_ns + .blocked_ns; $own.lived - $own.waited) and
		near([$found.stacks[] | select(any(.frames[]; . == $own.name)).ns] | add; $own.blocked)'
	expect_json report.json '.off_cpu | .stacks_ns == ([.threads[].blocked_ns] | add) and .cut_ns < 0.01 * .stacks_ns'
	fold run.hws --off-cpu
	expect_share 99 'await_the_lock' ';run;await_the_lock;[^ ]*pthread_mutex_lock;.*futex.*schedule'
	cp folded original
	hwsamp merge -o copy.hws run.hws
	fold copy.hws --off-cpu
	diff original folded
}

@test "--off-cpu shows where a process was blocked all along" {
	need_bpf
	sleep 60 3>&- &
	local sleeper=$!
	eventually 10 grep -q nanosleep "/proc/$sleeper/wchan"
	hwsamp record --off-cpu -o run.hws -p "$sleeper" --duration 0.3
	kill "$sleeper"
	hwsamp report run.hws --json >report.json
	expect_json report.json '.off_cpu.threads | length == 1 and .[0].blocked_ns >= 2.9e8 and .[0].running_ns == 0'
	fold run.hws --off-cpu
	expect_share 100 . '^[^[].*;__libc_start_main[^;]*;.*clock_nanosleep'
}

# shellcheck disable=SC2016
@test "without root, --off-cpu has the times and says why it has no stacks" {
	local record=(sh -c 'hwsamp record --off-cpu -o - -- ./waits 15')
	((EUID)) || record=(as_nobody "${record[@]}")
	(($(cat /proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "only root may sample here"
	cp "$WORKLOADS/waits" .
	"${record[@]}" >run.hws 2>messages
	grep 'warning: blocked time has no stacks.*not allowed.*run as root' messages
	grep -E '^(take_a_nap|await_the_lock) ' messages >own
	hwsamp report run.hws --json >report.json
	expect_times report.json own 'near(.wall_ns; $own.lived) and .blocked_ns >= 0.95 * $own.blocked and
		near(.blocked_ns + .waiting_ns; $own.lived - $own.ran) and $found.stacks == []'
}

@test "code is stored for hot functions, from their first sample, and not for cold ones" {
	hwsamp record -o run.hws -- g++ -O2 -S -o /dev/null "$TOP/tests/workloads/callers.cc"
	hwsamp report run.hws --json >report.json
	expect_json report.json "$(stat -c %s run.hws) < 40000 + 60 * .samples and (.functions | length > 200)"
	hwsamp record -o run.hws -- /usr/bin/python3 -c 'for i in range(6000000): i * i'
	hwsamp view --restated run.hws >events
	grep -m 1 ' code .*name=_PyEval_EvalFrameDefault' events >first
	grep -E 'bytes=\[[0-9]{5}\]' first
}
