#!/usr/bin/env bats
load ../common
load ../regions

setup() {
	[[ -n ${GEM5-} ]] || skip 'GEM5 does not name a gem5 source tree'
	cd "$BATS_TEST_TMPDIR" || return
}

check_gem5() {
	"$TOP/tests/judge/check-gem5" "$GEM5" "$@" >understood.json
}

@test "gem5's loaders accept markers at the start, the exit and a shared warm-up" {
	result out markers
	hwsamp export out --format gem5
	hwsamp export out --format looppoint
	for file in out/gem5/restore-{1,2,3,4}.json out/gem5/looppoint.json out/looppoint/regions.csv; do
		check_gem5 "$file"
	done
	expect_json understood.json 'map(.multiplier) == [1, 2, 4, 3]'
}

@test "gem5's loaders accept the regions of a real program" {
	seq 600000 >input
	hwsamp regions -o out --for gem5 -- gzip -9 --keep --force input
	hwsamp export out --format gem5
	hwsamp export out --format looppoint
	for file in out/gem5/{looppoint,restore-1,restore-2}.json out/looppoint/regions.csv; do
		check_gem5 "$file" --elf "$(command -v gzip)"
	done
}

@test "both of gem5's SimPoint readers accept regions from exp-bbv's vectors" {
	seq 100000 >input
	valgrind -q --tool=exp-bbv --interval-size=1000000 --bb-out-file=run.bb xz -1 input
	hwsamp regions -o out run.bb
	for format in gem5 simpoint; do
		hwsamp export out --format $format
		check_gem5 out/$format/run.simpoints --interval 1000000 --warmup 1000000
		# shellcheck disable=SC2016 # a variable of jq
		expect_json understood.json --slurpfile result out/regions.json \
			'map(.checkpoint_inst) == [$result[0].regions[] | (.warmup // .start).count]'
	done
}

# usage: expect_measured REGION "FIRST LAST"
expect_measured() {
	[[ $("$TOP/tests/consumers/mock_gem5.py" "$GEM5" out/gem5/simulate.py "$1" true) == "$2" ]]
}

@test "simulate.py measures from marker to marker" {
	result out markers
	hwsamp export out --format gem5
	expect_measured checkpoint '0 5795'
	expect_measured 1 '1 1000'
	expect_measured 2 '2000 3000'
	expect_measured 3 '5000 5695'
	expect_measured 4 '5895 8000'
}

@test "simulate.py runs a program from count to count, and refuses one that ends badly" {
	result made markers "$WITH_PROGRAMS"
	hwsamp export made --format gem5
	mkdir made/programs
	touch made/programs/{1,3,4}
	mv made out
	simulate=("$TOP/tests/consumers/mock_gem5.py" "$GEM5" out/gem5/simulate.py)
	[[ $("${simulate[@]}" 3) == '3000 6000' && $("${simulate[@]}" 4) == '4000 8000' ]]
	MOCK_STATUS=86 run -1 "${simulate[@]}" 3
	grep '^# hwsamp failed: the program left its recorded path' stats.txt
	sed -i 's/4000, 8000/4000, 9000/' out/gem5/simulate.py
	run -1 "${simulate[@]}" 4
	[[ $output == *'ended after 8000 instructions, before region 4 did'* ]]
}

@test "simulate.py measures from count to count, and fails if the program ends first" {
	result out instructions
	hwsamp export out --format gem5
	expect_measured checkpoint '0 5000'
	expect_measured 1 '0 1000'
	expect_measured 2 '2000 3000'
	expect_measured 3 '6000 7000'

	result out instructions '.regions[2].end.count = 9000'
	hwsamp export out --format gem5
	run -1 "$TOP/tests/consumers/mock_gem5.py" "$GEM5" out/gem5/simulate.py 3 true
	[[ $output == *'region 3 has no checkpoint'* ]]
	expect_measured checkpoint '0 5000'
	run -1 "$TOP/tests/consumers/mock_gem5.py" "$GEM5" out/gem5/simulate.py 3 true
	[[ $output == *'ended before region 3 did' ]]
}

@test "simulate.py labels its statistics, and restores the position in the input" {
	echo 0123456789 >input
	result out instructions ".provenance.standard_input = \"$PWD/input\""
	hwsamp export out --format gem5
	# The mock's program reads nothing, so this does it.
	sed -i 's/^    m5.checkpoint(/    os.read(0, 2)\n&/; $a print(os.read(0, 3).decode())' out/gem5/simulate.py
	expect_measured checkpoint $'456\n0 5000'
	touch stats.txt
	expect_measured 2 $'234\n2000 3000'
	grep -x '# hwsamp regions r[0-9a-f]* region 2' stats.txt
}
