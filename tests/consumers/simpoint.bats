#!/usr/bin/env bats
load ../common

setup() {
	[[ -n ${SIMPOINT-} ]] || skip 'SIMPOINT does not name a SimPoint 3.2 binary'
	cd "$BATS_TEST_TMPDIR" || return
}

# SimPoint drops intervals and parts of lines in silence, so count what it took: it labels every
# interval, and with -fixedLength off it weighs each by the sum of its line.
expect_read_whole() {
	hwsamp export out --format simpoint
	"$SIMPOINT" -loadFVFile out/simpoint/run.bb -maxK 4 -fixedLength off -saveLabels labels \
		-saveVectorWeights read.weights -saveSimpoints points -saveSimpointWeights weights >log
	expect_same "$(wc -l <labels)" "$(jq '.intervals.length | length' out/regions.json)"
	run -1 grep '^-1' points
	awk 'NR == FNR { count = split($0, field, /[: ]+/); for (i = 3; i <= count; i += 2) sum[NR] += field[i]
			all += sum[NR]; next }
		{ ratio = $1 / (sum[FNR] / all); if (!(ratio >= 0.9999 && ratio <= 1.0001)) exit 1; read++ }
		END { if (!read) exit 1 }' out/simpoint/run.bb read.weights
}

@test "SimPoint reads the vectors of a real run whole, and finds its phases" {
	hwsamp record -o run.hws -- "$WORKLOADS/phases" ABAC 0.4
	hwsamp regions -o out run.hws
	expect_read_whole
	(($(wc -l <points) >= 3))
}

@test "SimPoint reads whole the vectors of many threads and blocks" {
	"$TOOLS/long_run" run.hws samples=600000 threads=8 blocks=100000
	hwsamp regions -o out --interval 200s run.hws
	expect_read_whole
}

@test "SimPoint reads whole what it would misread in the original" {
	{
		printf 'T:0:600 :140737488355328:400\nT\nT:0:0\n'
		seq 150000 | awk 'BEGIN { printf "T" } { printf ":%d:%d ", $1, $1 % 100 + 1 }'
		printf '\nT:7:999.5 :0:0.5'
	} >odd.bb
	hwsamp regions -o out odd.bb
	expect_read_whole
}
