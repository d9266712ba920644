#!/usr/bin/env bats
# Markers in programs that are awkward to count: by their layout, their drift or their size.
# shellcheck disable=SC2016,SC2154 # jq and sh have variables of their own; bats sets $stderr
load ../common

PROGRAM=$WORKLOADS/repeatable
SCATTERED=$TOP/tests/workloads/scattered_code.c
FAR=0x9000000

# usage: expect_far_markers FILE
expect_far_markers() {
	local file address far=0
	while IFS=, read -r file address _; do
		[[ $file != */$1 ]] || far=$((far + (address >= FAR)))
	done <out/regions.csv
	((far > 0))
	expect_json out/regions.json 'none(.notes[]; contains("no usable marker"))'
}

@test "a second code segment gets markers, in a program and in a library" {
	gcc -O2 -no-pie -Wl,--section-start=.far=$FAR -o program "$SCATTERED"
	hwsamp regions -o out -- ./program segment
	expect_far_markers program
	gcc -O2 -shared -fPIC -Wl,--section-start=.far=$FAR -D__executable_start=__ehdr_start \
		-o libfar.so "$SCATTERED"
	gcc -o from_library "$PWD/libfar.so"
	hwsamp regions -o out -- ./from_library segment
	expect_far_markers libfar.so
}

@test "code that runs from a second mapping, as in node, counts as generated" {
	run -0 hwsamp regions -o out -- "$WORKLOADS/scattered_code" copy
	[[ $output =~ [5-9][0-9]'% of that is in code generated at run time' ]]
}

@test "regions keep their markers in order when the work comes in another order" {
	run -0 hwsamp regions -o out --budget 15 -- "$WORKLOADS/shuffled"
	[[ $output == *'counts differ from run to run'* ]]
	jq -r '.images as $images | .regions[] | select(.start.kind == "marker" and .end.kind == "marker") |
		((.warmup | select(.kind == "marker")) // .start), .start, .end |
		"\(.address) \(.count) \($images[.image].path)"' out/regions.json >markers
	"$TOOLS/find_markers" markers "$WORKLOADS/shuffled" >slices
	expect_json slices -s 'length > 30 and all(_nwise(3); . == sort)'
}

@test "counts that repeat are not said to drift" {
	run -0 hwsamp regions -o out -- "$PROGRAM" phases 30 result
	[[ $output != *'counts differ'* && $output != *drift* ]]
}

@test "a later run that does more work or less is named, with threads too" {
	# usage: diverges MODE MILLIONS-WHEN-SAMPLED WHEN-COUNTED WHEN-CHECKED
	diverges() {
		: >runs
		run -1 hwsamp regions --repeatable -o out -- sh -c 'mode=$1; echo >>runs
			shift "$(wc -l <runs)"; exec "$0" "$mode" "$1" /dev/null' "$PROGRAM" "$@"
	}
	diverges plain 20 20 30
	[[ $output == *'run 3: the runs diverged'*@(49|50|51)'% more work'* ]]
	diverges threads 10 10 15
	[[ $output == *'run 3: the runs diverged'*@(49|50|51)'% more work'* ]]
	diverges threads 10 10 5
	[[ $output == *'run 3: the runs diverged'*@(49|50|51)'% less work'* ]]
	diverges threads 4 100 100
	[[ $output == *'run 2: the runs diverged'*'of CPU time'* ]]
}

@test "2,000 threads under ulimit -v give regions or the remedy, and whole output" {
	limited() {
		run "$1" --separate-stderr prlimit --as=$(($2 << 20)) \
			hwsamp regions -o out -- "$WORKLOADS/multitude" threads 2000
		[[ $output == '2000 threads' ]]
	}
	limited -0 800
	expect_json out/regions.json '(.provenance.threads | numbers) > 2000'
	for megabytes in 200 300; do # too little for the counters; or for the threads beside them
		limited -1 $megabytes
		[[ $stderr == *'raise ulimit -v'* ]]
	done
}
