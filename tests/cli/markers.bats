#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # jq and sh have variables of their own; bats sets $stderr
load ../common

PROGRAM=$WORKLOADS/repeatable
SOURCE=$TOP/tests/workloads/repeatable.c

setup_file() {
	export LIBRARY=$BATS_FILE_TMPDIR/libwork.so
	gcc -O2 -shared -fPIC -Wl,-Bsymbolic -o "$LIBRARY" "$SOURCE"
}

# With --repeatable each run leaves its result, so counters are seen not to change it.
same_result_thrice() {
	[[ $(wc -l <result) == 3 && $(sort -u result | wc -l) == 1 ]]
}

# usage: choose_regions ARGUMENT...   Sets $output and $stderr.
choose_regions() {
	rm -f result
	run -0 --separate-stderr hwsamp regions --repeatable -o out "$@"
}

# usage: judge JQ-CONDITION COMMAND...
judge() {
	"$TOP/tests/judge/score" --json out/regions.csv -- "${@:2}" >score.json || true
	expect_json score.json ".results[0] | .problems == [] and ($1)"
}

CLOSE='(.error_percent.cpi | numbers | fabs) < 5 and (.error_percent.cycles | numbers | fabs) < 5'

@test "regions predict a full simulation, and the runs are announced" {
	choose_regions -- "$PROGRAM" phases 100 result
	[[ $stderr == *'three times'*'run 1 of 3'*'process repeatable'*'run 3 of 3'* ]]
	[[ $stderr == *'expected CPI error'*arithmetic* && $stderr == *scatter* && -z $output ]]
	same_result_thrice
	judge "$CLOSE and (.cost_percent | numbers) < 7" "$PROGRAM" phases 100 result
	expect_json out/regions.json '(.regions | map(.weight) | add - 1 | fabs) < 1e-6 and
		(.regions[1:] | length > 0 and all(.warmup_length > 0))'
	hwsamp report out/sampling.hws
	hwsamp export out --format gem5
}

@test "the page names the hot functions, and an interval that is raised is announced" {
	run -0 hwsamp regions --repeatable -o out --interval 1us -- "$PROGRAM" phases 20 result
	[[ $output == *'--interval was raised to 0.25 ms'* ]]
	grep -q 'arithmetic+0x' out/report.html
	run -1 grep 'unknown code in repeatable' out/report.html
}

@test "static, fixed-address and stripped programs are counted" {
	for flags in '-static -s' '-no-pie -fcf-protection -fno-asynchronous-unwind-tables -s'; do
		# shellcheck disable=SC2086
		gcc -O2 $flags -pthread -o program "$SOURCE" 2>/dev/null
		choose_regions --for gem5 --no-programs -- ./program plain 50 result
		same_result_thrice
		judge "$CLOSE" ./program plain 50 result
	done
}

@test "regions are named from a separate debug file" {
	objcopy --only-keep-debug "$PROGRAM" program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug "$PROGRAM" program
	run -0 hwsamp regions --repeatable -o out -- ./program phases 20 result
	expect_json out/regions.json 'any(.regions[]; .function == "arithmetic")'
	[[ $output != *'generated at run time'* ]]
}

@test "time in code that is generated at run time is announced" {
	# It runs for a fixed time, so its counts do not repeat.
	run hwsamp regions --repeatable --no-check -o out -- "$WORKLOADS/toy_jit" none 0.05
	# It has regions only if a sample happened to fall in its other code.
	[[ $status == 0 || $output == *'no sampled code can carry a marker'* ]]
	[[ $output =~ (9[0-9]|100)'% of that is in code generated at run time' ]]
}

@test "a command that is too short is told so, and its code is not blamed" {
	run hwsamp regions --repeatable --no-check -o out -- "$WORKLOADS/toy_jit" none 0.0005
	[[ $status == 0 || $output == *'ended before a sample'*'give it more work'* ]]
}

@test "a Fortran program is counted, with its run-time library" {
	gfortran -O2 -o relaxation "$TOP/tests/workloads/relaxation.f90"
	choose_regions -- ./relaxation result
	same_result_thrice
	expect_json out/regions.json 'any(.regions[]; .function == "MAIN__") and
		any(.images[]; .path | contains("libgfortran"))'
	judge "$CLOSE" ./relaxation result
}

@test "no privilege is needed, nor a second core" {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf events need privilege here"
	local as_user=() home
	((EUID)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	home=$(mktemp -d /tmp/hwsamp-XXXXXX)
	cp "$TOP/build/hwsamp" "$PROGRAM" "$home"
	chmod 777 "$home"
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	run "${as_user[@]}" env -C "$home" taskset -c "$cpu" ./hwsamp regions --repeatable -o out -- ./repeatable threads 20 result
	mv "$home"/* .
	rmdir "$home"
	((status == 0))
	same_result_thrice
	expect_json out/regions.json '.intervals.length | length > 50'
}

@test "counts are summed over threads" {
	choose_regions -- "$PROGRAM" threads 30 result
	same_result_thrice
	expect_json out/regions.json '.provenance.threads == 4'
	judge '(.error_percent.cycles | numbers | fabs) < 10' "$PROGRAM" threads 30 result
}

@test "a wait loop is neither work nor a marker" {
	run -0 hwsamp regions --repeatable -o out -- "$PROGRAM" spinning 100 result
	[[ $output == *'of the CPU time was spin-waiting'* && $output != *wait_in_loop* ]]
	read -r start size _ < <(nm -S "$PROGRAM" | grep wait_in_loop)
	(($(wc -l <out/regions.csv) > 2))
	while IFS=, read -r _ address _; do
		((${address:-0} < 16#$start || address >= 16#$start + 16#$size))
	done < <(tail -n +2 out/regions.csv)
}

@test "exceptions, signal handlers and sleeping threads are undisturbed" {
	g++ -O2 -o throwing "$TOP/tests/workloads/throwing.cc"
	hwsamp regions --repeatable -o out -- ./throwing result
	same_result_thrice
	for mode in signals sleeping; do
		rm result
		hwsamp regions --repeatable -o out -- "$PROGRAM" $mode 60 result
		same_result_thrice
	done
}

@test "a library that is loaded twice keeps counting, and is no place for gem5's markers" {
	choose_regions -- "$PROGRAM" reloading 60 result "$LIBRARY"
	same_result_thrice
	grep -q libwork.so out/regions.csv
	judge "$CLOSE" "$PROGRAM" reloading 60 result "$LIBRARY"
	run hwsamp regions --repeatable -o gem5 --for gem5 --no-programs -- "$PROGRAM" reloading 60 result "$LIBRARY"
	if ((status)); then
		[[ $status == 1 && $output == *'link the program statically'* ]]
	else
		run -1 grep libwork.so gem5/regions.csv
	fi
}

@test "of a command's processes the busiest is taken, or the one named" {
	hwsamp regions --repeatable -o out -- "$PROGRAM" forking 20 result "$LIBRARY"
	same_result_thrice
	cp "$PROGRAM" small
	rm result
	run -0 hwsamp regions --repeatable -o out --comm small -- sh -c '"$0" plain 60 /dev/null
		./small plain 1 /dev/null; ./small forking 15 result "$1"; true' "$PROGRAM" "$LIBRARY"
	[[ $output == *'process small'*'--comm takes another'* ]]
	same_result_thrice
	run -1 hwsamp regions --repeatable -o out --comm absent -- "$PROGRAM" plain 10 result
	[[ $output == *'no process called absent was sampled, only repeatable'* ]]
}

@test "the children of the counted process run on, uncounted" {
	hwsamp regions --repeatable -o out --comm bash -- bash -c 'for ((i = 0; i < 60000; i++)); do
		((i % 10000)) || { (echo $i) | cat; }; done | cksum >>result'
	same_result_thrice
}

@test "input is replayed, output is shown once, and the environment is the same" {
	script='cksum >>result; echo shown; echo also >&2; env | grep -v ^HWSAMP | sort | cksum >>environment
		grep -E "^Sig(Blk|Ign)" /proc/self/status | cksum >>environment
		ls /proc/self/fd | cksum >>environment; exec "$0" plain 20 /dev/null'
	seq 100000 >input
	run -0 hwsamp regions --repeatable -o out -- sh -c "$script" "$PROGRAM" < <(cat input)
	[[ $(grep -c '^shown\|^also' <<<"$output") == 2 ]]
	same_result_thrice
	expect_same "$(head -6 environment)" "$(tail -6 environment)"
	cmp input out/stdin
	hwsamp regions --repeatable -o out -- sh -c "$script" "$PROGRAM" <input
	expect_same "$(sort -u result)" "$(cksum <input)"
	hwsamp regions -o out -- "$PROGRAM" plain 20 /dev/null <input
	expect_json out/regions.json '.provenance.standard_input | endswith("/input")'
}

@test "stdout is the command's alone, and no later run sees that its own is discarded" {
	seq 400000 >input
	hwsamp regions --repeatable -o out -- gzip -c input >input.gz
	gzip -c input | cmp - input.gz
	# grep and tar make this test, and skip their work.
	script='[ /dev/stdout -ef /dev/null ]; echo $? >>result; exec "$0" plain 20 /dev/null'
	hwsamp regions --repeatable -o out -- sh -c "$script" "$PROGRAM" >matches
	hwsamp regions --repeatable -o out -- sh -c "$script" "$PROGRAM" >/dev/null
	[[ $(xargs <result) == '1 1 1 0 0 0' ]]
}

@test "a failed first run ends the job, unless its status was expected" {
	script='"$0" plain 20 result; exit 3'
	run -1 hwsamp regions -o out -- sh -c "$script" "$PROGRAM"
	[[ $output == *'run 1: the command ended with exit status 3'* && $(wc -l <result) == 1 ]]
	hwsamp report out/sampling.hws
	hwsamp regions --repeatable -o out --expect-status 3 -- sh -c "$script" "$PROGRAM"
	run -1 hwsamp regions --repeatable -o out -- ./absent
	[[ $output == *'command not found'* ]]
}

@test "a second run that crashes or diverges is named, and gives no regions" {
	second() {
		rm -f result
		run -1 hwsamp regions --repeatable -o out -- sh -c "test -e result && $1; exec \"\$0\" plain 100 result" "$PROGRAM"
		[[ ! -e out/regions.json && -s out/sampling.hws ]]
	}
	second 'echo dying >&2 && kill -SEGV $$'
	[[ $output == *'run 2: the runs diverged'*'signal 11'* && $(<out/rerun.stderr) == dying ]]
	second 'exit 0'
	[[ $output == *'did not start'*repeatable* ]]
	second 'exec "$0" plain 0 result'
	[[ $output == *'never reached code'* ]]
}

@test "branches that depend on where data lies give no markers" {
	choose_regions -- "$WORKLOADS/by_address"
	judge "$CLOSE" "$WORKLOADS/by_address"
	branch=0x$(objdump -d --disassemble=visit "$WORKLOADS/by_address" | awk -F'[ :]+' '/\tjn?e /{ print $2 }')
	read -r start size _ < <(nm -S "$WORKLOADS/by_address" | grep ' visit$')
	[[ $branch == 0x?* ]]
	addresses=$(jq -r '.regions[] | .start.address, .end.address' out/regions.json | grep 0x)
	for address in $addresses; do
		((address <= branch || address >= 0x$start + 0x$size))
	done
}

@test "--config runs LoopPoint's command in its own directory" {
	mkdir demo
	echo 30 >demo/in.txt
	printf '#!/bin/sh\nexec "%s" "$1" "$(cat)" ../result\n' "$PROGRAM" >demo/run
	chmod +x demo/run
	printf '[Parameters]\r\nprogram_name: demo\r\ninput_name: 1\r\ncommand: ./run plain < in.txt > log\r\n' >demo/1.cfg
	hwsamp regions --repeatable -o out --config demo/1.cfg
	same_result_thrice
	expect_json out/regions.json '.provenance.command[1:] == ["plain", "30", "../result"]'
	run -2 hwsamp regions --repeatable -o out --config demo/1.cfg -- true
}

@test "the budget, interval, warm-up and --max-k are kept to" {
	choose_regions --budget 10 --interval 1ms --warmup 4ms -- "$PROGRAM" phases 60 result
	expect_json out/regions.json '(.regions | map(.length) | add | numbers) <= 0.12 * (.intervals.length | add) and
		all(.regions[]; .length > 0.8e6 or .end.kind == "exit") and
		all(.regions[] | select(.interval >= 4); .warmup_length > 3.2e6)'
	hwsamp regions --repeatable -o out --max-k 3 -- "$PROGRAM" phases 60 result
	expect_json out/regions.json '.regions | length | 1 <= . and . <= 3'
}
