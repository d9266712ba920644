#!/usr/bin/env bats
# Size limits, rotation, and outputs or resources that give out.
load ../common
load stress

FAST=(--user -e cpu-clock -F 20000)

@test "--max-size stops the recording below the limit, and the file is whole" {
	run -0 hwsamp record "${FAST[@]}" --max-size 64KiB -o r.hws -- "$SPINNER_A" 600
	[[ $output == *"stopped at --max-size"* ]]
	size=$(stat -c %s r.hws)
	((size <= 65536 && size > 32768))
	hwsamp report r.hws --json >r.json
	expect r '.truncated == false and in("spin_a") > 1000'
	[[ $output == *"wrote $(jq .samples r.json) samples"* ]]
}

@test "each rotated file can be read alone, and together they hold every sample" {
	run -0 hwsamp record "${FAST[@]}" --rotate-every 0.3 -o r -- "$WORKLOADS/toy_jit" map 0.3
	rm "$(grep ^/tmp/perf- <<<"$output")"
	files=(r.*)
	((${#files[@]} >= 3))
	hwsamp report "${files[-2]}" --json >part.json
	expect part '.truncated == false and .evidence == "timer" and .tasks[0].comm == "toy_jit"'
	expect part 'in("loop_a") + in("loop_b") > .samples / 2'
	hwsamp merge --align parts -o whole.hws "${files[@]}"
	hwsamp report whole.hws --json >whole.json
	expect whole '(.tasks | length) == 1 and (.workloads | length) == 1'
	[[ $output == *"wrote $(jq .samples whole.json) samples to ${#files[@]} files"* ]]
	hwsamp merge -o apart.hws "${files[@]}" 2>&1 | grep 'warning: parts of one recording'
	run -0 hwsamp record --rotate-every 1h --ring-size 1MiB -o r -- true
	[[ $output == *"r.0002 and the files after it are left from an earlier recording"* ]]

	# How many files the samples fill depends on the machine's load.
	copies=(whole.hws{,,,}{,,,})
	for _ in {1..4}; do
		rm -f kept.*
		run -0 hwsamp merge --max-size 64k --rotate --keep 2 -o kept "${copies[@]}"
		[[ ! $output =~ to\ ([4-9]|[0-9]{2,})\ files ]] || break
		copies+=("${copies[@]}")
	done
	files=(kept.*)
	[[ ${#files[@]} == 2 && ! -e kept.0001 && -z $(find . -name 'kept.*' -size +64000c) ]]
	hwsamp report "${files[0]}" --json >part.json
	expect part 'in("loop_b") > .samples / 2 and (.workloads | map(.source) | unique) != [null]'
}

@test "options of rotation that do not go together are refused" {
	for options in --rotate '--keep 2' '--max-size 1k' '--rotate-every 99ms' '--rotate-every 1y' \
		'--rotate-every 1 -o -' '--rotate-every 1 -o /dev/null'; do
		# shellcheck disable=SC2086
		run -2 hwsamp record $options -- true
	done
}

@test "a full device fails before the program starts" {
	run -1 hwsamp record -o /dev/full -- touch started
	[[ $output == *"No space left on device"* && ! -e started ]]
}

@test "at the limit on file size it stops, keeps what it wrote, and ends the program" {
	# No shell around it: one sample in the dynamic loader puts 10 kB of code in the first chunk.
	cp "$SPINNER_A" spinner
	run -1 prlimit --fsize=30000 hwsamp record "${FAST[@]}" -o r.hws -- ./spinner 600
	[[ $output == *"File too large"*"ulimit -f"* ]]
	: >spinner # "Text file busy" while it runs
	hwsamp report r.hws --json >r.json
	expect r '.truncated and in("spin_a") > 1000'
}

@test "when its pipe is closed it stops, and what went through can be read" {
	{ hwsamp record "${FAST[@]}" -o - -- "$SPINNER_A" 600 2>log || echo $? >exit_status; } | head -c 30000 >r.hws
	[[ $(cat exit_status) == 1 && $(cat log) == *"Broken pipe"* ]]
	hwsamp report - --json < <(cat r.hws) >r.json
	expect r '.truncated and in("spin_a") > 1000'
}

@test "a second recorder on the same path is refused, and harms nothing" {
	hwsamp record --user -e cpu-clock -o r.hws -- "$SPINNER_A" 0.1 go 3>&- &
	eventually 60 is_recording r.hws
	run hwsamp record -o r.hws -- true
	touch go
	wait $!
	[[ $status == 1 && $output == *"another hwsamp is recording to r.hws"* ]]
	hwsamp report r.hws --json >r.json
	expect r '.truncated == false and in("spin_a") > 50'
}

@test "too few descriptors give that cause, and the program never starts" {
	for limit in 5 6 7 8; do
		run -1 prlimit --nofile=$limit hwsamp record -o r.hws -- touch started 3>&- 4>&-
		[[ $output == *[Tt]"oo many open files"*"ulimit -n"* && ! -e started ]]
	done
}
