#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
load ../common
load ../programs

setup_file() {
	gcc -O2 -fopenmp -o "$BATS_FILE_TMPDIR/team" "$TOP/tests/workloads/team.c"
}

# Writes what the judge counts between a region's markers to judge.json.
judge_region() {
	mapfile -t markers < <(jq -r ".regions[$1].program | .start_marker, .end_marker | values |
		\"--boundary=:\(.address):\(.count)\"" out/regions.json)
	"$REFSIM" --json "${markers[@]}" -- "out/$(jq -r ".regions[$1].program.path" out/regions.json)" |
		jq '[.boundaries[].counters, .total] | .[1].instructions - .[0].instructions' >judge.json
}

@test "OpenMP regions run from marker to marker, with passive or active waiting" {
	for policy in active passive; do
		OMP_NUM_THREADS=2 OMP_WAIT_POLICY=$policy GOMP_SPINCOUNT=1000 \
			make_programs --max-k 2 --lookback 1ms -- "$BATS_FILE_TMPDIR/team" 400
	done
	expect_json out/regions.json '.notes | all(contains("probe") | not)'
	expect_json out/regions.json '.regions | all(.program | .start_instruction == null and
		.warmup_marker.count == 1 and .start_marker.count > 0)'
	judge_region 0
	expect_json judge.json 'numbers > 10000'
	hwsamp export out --format gem5
	grep -x 'CORES: int = 2' out/gem5/simulate.py
	grep -F "$(jq -r '.regions[0].program.start_marker | "(\(.address), \(.count))"' out/regions.json)" \
		out/gem5/simulate.py
	grep '^region,program,warmup_address' out/gem5/programs.csv
	hwsamp export out --format jobs --command 'echo {start_marker}'
	grep -rF "$(jq -r '.regions[0].program.start_marker | "\(.address):\(.count)"' out/regions.json)" out/jobs
}

@test "threads start, read, block and end in regions that cover the run, which add up to it" {
	head -c 300000 /dev/urandom >input
	"$REFSIM" --json -- "$WORKLOADS/relay" input 3 >whole.json
	make_programs --budget 100 --interval 8ms --lookback 0 -- "$WORKLOADS/relay" input 3 >/dev/null
	rm input
	expect_programs
	expect_json out/regions.json '.regions | first.start.kind == "start" and last.end.kind == "exit" and
		last.program.end_marker == null'
	regions=$(jq '.regions | keys[]' out/regions.json)
	for region in $regions; do
		judge_region "$region"
		cat judge.json
	done >parts.json
	# A program holds what the threads did until they could be stopped, and its multiplier allows for that.
	expect_json whole.json --slurpfile parts parts.json --slurpfile out out/regions.json '
		([$parts, [$out[0].regions[].multiplier]] | transpose | map(.[0] * .[1]) | add) /
		.total.instructions - 1 | fabs < 0.05'
}

# usage: spoil_probe HEX
# Copies program 1 to spoiled, with that code in place of the probe's atomic count.
spoil_probe() {
	python3 - "$1" <<-'END'
		import re, sys
		program, changes = re.subn(b"\xf0\x48\xff\x0d(?=....\x79\x0e)", lambda _: bytes.fromhex(sys.argv[1]),
		                           open("out/programs/1", "rb").read(), flags=re.DOTALL)
		assert changes == 1
		open("spoiled", "wb").write(program)
	END
	chmod +x spoiled
}

@test "a threaded program that cannot reach its end exits 86, whether it faults or spins" {
	OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive \
		make_programs --max-k 1 --lookback 1ms -- "$BATS_FILE_TMPDIR/team" 400
	spoil_probe 0f0b9090 # ud2
	run -86 ./spoiled
	spoil_probe ebfe9090 # a jump to itself
	run -86 prlimit --cpu=1: ./spoiled
}
