#!/usr/bin/env bats
# Samples reach the right task and the right build, however a process lives and dies.
load ../common
load stress

@test "binaries that are deleted, replaced, in a memfd or oddly named keep their symbols" {
	cp "$SPINNER_A" victim
	cp "$SPINNER_B" other
	cp "$SPINNER_C" $'a b\nc (x)'
	cat >script <<-'EOF'
		LINGER=first.done ./victim 0.3 go & first=$!
		until [ "$(readlink /proc/$first/exe)" = "$PWD/victim" ]; do sleep 0.01; done
		mv other victim && touch go
		./victim 0.1
		./a?b*x* 0.1
		LINGER=last.done "$LIVES" memfd "$WORKLOADS/spinner" 0.5 &
		eventually 60 test -e first.done -a -e last.done
		eventually 60 has_named r.hws spin_a && eventually 60 has_named r.hws spin
		kill $first $!
	EOF
	export -f eventually has_named
	record_report r -- bash script
	expect r 'in("spin_a") > 200 and in("spin_b") > 60 and in("spin_c") > 60 and in("spin") > 300'
	expect r '[.objects[] | select(.object | endswith("/victim")).build_id] | unique | length == 2'
	expect r 'object("/memfd:program") > 300 and any(.objects[]; .object | endswith("/a b?c (x)"))'
}

@test "a binary that was replaced before recording began is read from the process" {
	cp "$SPINNER_A" $'old\nname'
	program=./$'old\nname'
	LINGER=ended "$program" 0.5 go 3>&- &
	target=$!
	eventually 20 runs $target name
	cp "$SPINNER_B" new
	mv new $'old\nname'
	{
		eventually 60 is_recording r.hws && touch go && eventually 60 test -e ended &&
			eventually 60 has_named r.hws spin_a || echo 'gave up' >waiting
		kill $target
	} 3>&- &
	record_report r -p $target
	[[ ! -e waiting ]]
	expect r 'in("spin_a") > 300 and in("spin_b") == 0 and (.objects[0].object | endswith("/old?name"))'
}

@test "an exec from a thread retires its siblings and the old mappings" {
	hop=("$LIVES" thread-exec 0.05)
	record_report r -- "${hop[@]}" "${hop[@]}" "${hop[@]}" "${hop[@]}" "$SPINNER_A" 0.1
	expect r 'in("spin_before_exec") > 140 and in("spin_a") > 70 and object("[unknown]") == 0'
	expect r '([.tasks[].pid] | unique | length) == 1 and ([.tasks[] | select(.pid == .tid)] | length) == 1'
	expect r '[.tasks[] | select(.pid != .tid and .samples > 20)] | length == 4'
}

@test "a process outlives its leader, whether recording begins before or after that exits" {
	record_report before -- "$LIVES" leader-exit 0.3 "$SPINNER_A.so"
	"$LIVES" leader-exit 0.3 "$SPINNER_A.so" go 3>&- &
	target=$!
	eventually 20 is_zombie $target
	(eventually 60 is_recording after.hws && touch go) 3>&- &
	record_report after -p $target
	for name in before after; do
		expect $name 'in("spin_without_leader") > 200 and in("spin_a") > 200 and object("[unknown]") == 0'
	done
}

@test "threads that start while -p attaches are sampled" {
	"$LIVES" grow 0.01 go 0.02 >count 3>&- &
	target=$!
	record_report r -F 4000 -p $target -- sh -c "touch go; tail -s 0.1 --pid=$target -f /dev/null" 2>log ||
		{ kill $target; false; }
	doubtful=$(sed -n 's/.* and \([0-9]*\) of them may not be sampled/\1/p' log)
	expect r "[.tasks[] | select(.pid == $target and .tid != .pid and .samples > 0)] | length >= $(<count) - ${doubtful:-0}"
}

@test "a library that is loaded where another was has its own samples" {
	record_report r -- "$LIVES" reload 0.15 "$SPINNER_A.so" "$SPINNER_B.so" >addresses
	[[ $(sort -u addresses | wc -l) == 1 ]]
	expect r 'in("spin_a") > 100 and in("spin_b") > 100'
}

@test "a target that crashes keeps its samples" {
	run -136 hwsamp record --user -e cpu-clock -o r.hws -- "$LIVES" crash 0.15
	hwsamp report r.hws --json >r.json
	expect r 'in("spin_before_crash") > 100 and .truncated == false'
}

@test "events never go back in time while a task hops between CPUs" {
	record_report r -F 10000 -- "$LIVES" hop 0.2
	hwsamp view r.hws >events
	cut -d ' ' -f 1 events | sort -c -n
	(($(nproc) == 1 || $(grep ' sample ' events | cut -d ' ' -f 2 | sort -u | wc -l) > 1))
	expect r '.samples > 1000 and .losses.late_but_kept <= .samples / 100'
}

@test "a switch of 600 cases gives its share to the target of 256" {
	record_report r -F 10000 -- "$WORKLOADS/big_switch" 0.5
	expect r 'in("shared_target") / (in("shared_target") + in("own_target")) | . > 0.37 and . < 0.49'
	expect r '.tasks[0].phase_totals | length == 1'
}

@test "4,000 short processes are attributed, and the recorder's memory stays flat" {
	cat >script <<-'EOF'
		for _ in 1 2 3 4; do
			"$LIVES" storm 1000 "$WORKLOADS/spinner" 0.002
			awk '$1 == "RssAnon:" { print $2 }' /proc/$PPID/status
		done
	EOF
	record_report r -- sh script >kilobytes
	expect r '(.tasks | length) > 3800 and in("spin") > 6000 and .lost == 0'
	expect r '([.functions[] | select(.start == null).samples] | add // 0) <= .samples / 100'
	cat kilobytes
	# A task takes about 1 kB, so keeping every one would add 3,000 after the first round. The last
	# second's tasks and the buffers add up to 700 once, as the host's load changes.
	mapfile -t rounds <kilobytes
	((${#rounds[@]} == 4 && rounds[0] > 0 && rounds[3] - rounds[0] < 1380))
}

@test "after mappings were lost, the report says so and /proc repairs them" {
	cat >script <<-'EOF'
		kill -STOP $PPID
		"$LIVES" flood 20000 "$SPINNER_B" 0.6 go &
		until [ "$(readlink /proc/$!/exe)" = "$SPINNER_B" ]; do sleep 0.01; done
		kill -CONT $PPID
		until [ "$(stat -c %s r.hws)" -gt 16 ]; do sleep 0.01; done
		touch go && "$SPINNER_A" 0.01 && wait
	EOF
	record_report r -- taskset -c "$(cut -d ' ' -f 39 /proc/self/stat)" sh script
	expect r '.losses.records > 10000 and any(.caveats[]; test("wrong object")) and in("spin_b") > 200'
}
