#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq and the templates have variables of their own
load ../common
load ../programs

@test "programs stand alone, have no effects, are private and have symbols" {
	umask 022
	cp "$RESUMABLE" binary
	echo secret >input
	hwsamp regions -o made --programs -- ./binary files 2400 input >printed
	[[ $(wc -c <written) == 300 && $(wc -c <printed) == 300 ]]
	rm binary input written
	mv made out
	expect_programs
	[[ ! -e written && -z $(find out/programs -type f ! -perm 700) ]]
	nm out/programs/* | grep -w stir
	qemu-x86_64 out/programs/1
}

@test "the counts are those of the judge, in the program and in the original" {
	make_programs --budget 30 -- "$RESUMABLE" stages 1920
	jq '[.regions[] | select(.start.kind == "marker" and .end.kind == "marker")][1]' \
		out/regions.json >region.json
	mapfile -t markers < <(jq -r --arg file "$RESUMABLE" \
		'.start, .end | "--boundary=\($file):\(.address):\(.count)"' region.json)
	"$REFSIM" --json "${markers[@]}" -- "$RESUMABLE" stages 1920 >original.json
	expect_json region.json --slurpfile judge original.json '
		($judge[0].boundaries | map(.counters.instructions) | .[1] - .[0]) ==
		(.program | .end_instruction - .start_instruction)'
}

@test "a region may run from the start to the exit, which the judge counts alike" {
	make_programs --budget 100 --interval 4ms -- "$RESUMABLE" stages 1280
	expect_json out/regions.json '.regions | first.start.kind == "start" and last.end.kind == "exit"'
	"$REFSIM" --json -- "out/$(jq -r '.regions[-1].program.path' out/regions.json)" >judge.json
	expect_json out/regions.json --slurpfile judge judge.json \
		'.regions[-1].program.end_instruction == $judge[0].total.instructions'
}

@test "fixed-address and static commands become programs" {
	for flag in -no-pie -static; do
		gcc -O1 -D_GNU_SOURCE $flag -o binary "$TOP/tests/workloads/resumable.c"
		make_programs -- ./binary stages 1920
	done
}

@test "without random addresses, the process's pages displace the kernel's stack and vDSO" {
	setarch -R true || skip 'this container may not turn randomisation off'
	setarch -R hwsamp regions -o out --programs --reach 1Mi --budget 100 --interval 8ms -- \
		"$RESUMABLE" stages 1280
	expect_programs
	setarch -R out/programs/1
	head -c 600000 /dev/zero >input
	setarch -R hwsamp regions -o out --programs --reach 1Mi --max-k 2 --lookback 1ms -- \
		"$WORKLOADS/relay" input 3 >/dev/null
	expect_programs
	setarch -R out/programs/1
}

@test "work in a library that is loaded twice has programs, though no checkpoints" {
	gcc -O2 -shared -fPIC -Wl,-Bsymbolic -o libwork.so "$TOP/tests/workloads/repeatable.c"
	make_programs -- "$WORKLOADS/repeatable" reloading 12 result "$PWD/libwork.so"
	nm out/programs/* | grep -w arithmetic
	hwsamp export out --format gem5
}

@test "C++ exceptions are thrown and caught" {
	g++ -O2 -o throwing "$TOP/tests/workloads/throwing.cc"
	make_programs --max-k 2 --lookback 1ms -- ./throwing result
}

@test "clocks, signals, generated code, moved mappings and calls in crowded code are replayed" {
	for mode in clocks signals generated remapping crowded; do
		make_programs --budget 10 -- "$RESUMABLE" $mode 1600
	done
}

@test "scattered accesses to a large heap make small programs" {
	make_programs --max-k 4 --interval 1ms --lookback 1ms -- "$RESUMABLE" scattered 4000 65536
	[[ -n $(find out/programs -size +10M) ]]
	# Past 10 MiB of whole pages, an access of 8 instructions or more adds one line, not a page.
	while read -r path instructions; do
		(($(stat -c %s "out/$path") < (13 << 20) + 10 * instructions))
	done < <(jq -r '.regions[].program | "\(.path) \(.end_instruction - .warmup_instruction)"' out/regions.json)
}

@test "a command that asks whether it runs in Valgrind is told no, in the judge too" {
	make_programs --max-k 2 -- "$RESUMABLE" asking 1600
	"$REFSIM" -- out/programs/1
}

@test "regions after a place that the engine cannot follow still get programs" {
	run -0 hwsamp regions -o out --programs --budget 10 -- "$RESUMABLE" precise 3200
	[[ $output == *'capturing again'* ]]
	expect_json out/regions.json '.regions | last.program.path and (map(select(.program)) | length) >= length - 3'
}

@test "programs that warm no caches have the cold start in their error bound" {
	make_programs --max-k 2 --reach 0 -- "$RESUMABLE" scattered 2000 8192
	expect_json out/regions.json '.cold_start_percent > 1 and
		.error_bound_percent > .expected_error_percent + .cold_start_percent + 1.9'
}

@test "a forked worker's programs go to gem5 and to jobs" {
	make_programs -- "$RESUMABLE" worker 2400
	run -0 hwsamp export out --format gem5
	[[ $output == *'Only a program, and no checkpoint'* && ! -e out/gem5/looppoint.json ]]
	mv out "it's moved"
	hwsamp export "it's moved" --format jobs --command '{program} && echo {end_instruction}'
	sh -e "it's moved/jobs/jobs.txt" >ends
	jq '.regions[].program.end_instruction' "it's moved/regions.json" | diff - ends
}

@test "a single tight loop ends soon after its region" {
	make_programs --lookback 1ms -- "$RESUMABLE" tight 4000
	"$REFSIM" --json -- out/programs/1 >judge.json
	expect_json out/regions.json --slurpfile judge judge.json '
		$judge[0].total.instructions - .regions[0].program.end_instruction | . >= 0 and . < 10000'
}

@test "the command sees gem5's CPU, or with --same-cpu this one, whose instructions are named" {
	grep -qw avx2 /proc/cpuinfo || skip 'this CPU has no AVX2'
	make_programs -- "$RESUMABLE" cpu 1600
	grep -q HygonGenuine out/programs/*
	expect_json out/regions.json '.notes | any(contains("lacks")) | not'

	make_programs --same-cpu -- "$RESUMABLE" cpu 1600 >vendor
	grep -qf vendor out/programs/*
	run -0 hwsamp export out --format gem5
	# A region in the C library's start-up may fill the list with other names.
	[[ $output == *'gem5 24.0 lacks ('*'leave out --same-cpu'*'gem5.opt -d'* ]]
	grep -Eq 'lacks \(.*(vpaddq|vpcmpeqb.* more\))' <<<"$output"
}

@test "a program that leaves its path exits 86, and never reaches the kernel" {
	echo secret >input
	make_programs --budget 20 -- "$RESUMABLE" files 2400 input >/dev/null
	rm written
	id=$(jq '[.regions[] | select(.start.kind == "marker" and .end.kind == "marker")][0].id' out/regions.json)
	# The replayed input no longer is what the workload expects.
	python3 - "out/programs/$id" <<-'END'
		import sys
		program = open(sys.argv[1], "rb").read()
		assert b"secret\0\0" in program
		open(sys.argv[1], "wb").write(program.replace(b"secret\0\0", b"public\0\0"))
	END
	run -86 "out/programs/$id"
	[[ -z $output && ! -e written ]]
}
