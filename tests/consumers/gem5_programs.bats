#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq and awk have variables of their own
load ../common

setup() {
	[[ -n ${GEM5_BINARY-} ]] || skip 'GEM5_BINARY does not name a gem5 for X86'
	cd "$BATS_TEST_TMPDIR" || return
}

# usage: expect_simulated COMMAND...
# Runs its middle region on the O3 core, where it must be as long as was planned.
expect_simulated() {
	hwsamp regions -o out --for gem5 --reach 2Mi -- "$@" >/dev/null
	hwsamp export out --format gem5
	jq '.regions[.regions | length / 2 | floor]' out/regions.json >region.json
	id=$(jq .id region.json)
	"$GEM5_BINARY" -d "out/gem5/results/$id" out/gem5/simulate.py "$id"
	committed=$(awk '/cores.core.commitStats0.numInsts / { print $2 }' "out/gem5/results/$id/stats.txt")
	planned=$(jq '.program | .end_instruction - .start_instruction' region.json)
	echo "# $committed of $planned instructions" >&3
	((100 * committed >= 99 * planned && 100 * committed <= 101 * planned))
	hwsamp estimate out out/gem5/results
}

@test "gem5 runs a region of gzip FILE" {
	seq 100000 >numbers
	expect_simulated gzip -9 numbers
}

@test "gem5 runs a region of python3" {
	expect_simulated /usr/bin/python3 -S -c 'print(sorted(str(i * i) for i in range(300000))[0])'
}

@test "gem5 runs a region of sqlite3" {
	expect_simulated sqlite3 shop.db 'create table t as select value, value * 7919 % 10007 as k
		from generate_series(1, 100000); create index i on t(k); select sum(k) from t'
}

@test "gem5 runs a region of gawk" {
	seq 200000 >numbers
	expect_simulated gawk '{ seen[$1 % 5003] += length($1) } END { print length(seen) }' numbers
}

@test "gem5 runs a region of cc1" {
	gcc -E -D_GNU_SOURCE "$TOP/tests/workloads/resumable.c" >source.i
	expect_simulated "$(gcc -print-prog-name=cc1)" -quiet -O2 source.i
}

@test "gem5 runs a region whose stack lies just where its own does" {
	setarch -R hwsamp regions -o out --for gem5 --reach 1Mi --budget 100 --interval 300us -- \
		/usr/bin/python3 -S -c pass
	hwsamp export out --format gem5
	"$GEM5_BINARY" -d results out/gem5/simulate.py 1
}

# usage: expect_all_simulated [OPTION...] -- COMMAND...
expect_all_simulated() {
	hwsamp regions -o out --for gem5 --reach 1Mi --lookback 2ms "$@" >/dev/null
	hwsamp export out --format gem5
	ids=$(jq '.regions[].id' out/regions.json)
	for id in $ids; do
		"$GEM5_BINARY" -d "out/gem5/results/$id" out/gem5/simulate.py "$id"
	done
	hwsamp estimate --json out out/gem5/results >estimate.json
}

@test "gem5 runs three regions of four OpenMP threads, which work at once" {
	gcc -O2 -fopenmp -o team "$TOP/tests/workloads/team.c"
	OMP_NUM_THREADS=4 OMP_WAIT_POLICY=passive \
		expect_all_simulated --max-k 3 --interval 250us --warmup 250us -- ./team 300
	expect_json estimate.json '.figures | from_entries | .cycles / (3e9 * .seconds) | . > 1.5 and . < 4.01'
}

@test "gem5 restores a checkpoint of a command that reads its input, to the exit" {
	seq 15000 >numbers
	hwsamp regions -o out --for gem5 --no-programs --budget 100 --interval 1ms -- gzip -1 <numbers >/dev/null
	hwsamp export out --format gem5
	sed -i s/4GiB/128MiB/ out/gem5/machine.py # a checkpoint compresses all of it
	"$GEM5_BINARY" out/gem5/simulate.py checkpoint >/dev/null
	id=$(jq '.regions[-1] | select(.end.kind == "exit").id' out/regions.json)
	"$GEM5_BINARY" -d "out/gem5/results/$id" out/gem5/simulate.py "$id" >/dev/null
	hwsamp estimate out out/gem5/results
}
