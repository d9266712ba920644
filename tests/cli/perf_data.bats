#!/usr/bin/env bats
load ../common

# Away from the user's build-id cache.
export HOME=$BATS_FILE_TMPDIR

# usage: perf_record FILE [OPTION...] -- COMMAND...
perf_record() {
	perf record -q -N --no-bpf-event -e cpu-clock:u -F 2000 -o "$@"
}

# usage: agrees_with_perf FILE, on samples per object and per function of the workload
agrees_with_perf() {
	hwsamp report "$1" --json >report.json
	expect_json report.json '.source == "perf.data" and .samples > 50 and .truncated == false'
	perf script -i "$1" -G -F ip,sym,dso | tr -d '()' >perf.txt
	expect_same "$(awk '$1 !~ /^ffff/ { print $NF }' perf.txt | sort | uniq -c | awk '{ print $2, $1 }' | sort)" \
		"$(jq -r '.objects[] | select(.object != "[kernel]") | "\(.object) \(.samples)"' report.json | sort)"
	expect_same "$(awk '$2 ~ /^phase_/ { print $2 }' perf.txt | sort | uniq -c | awk '{ print $2, $1 }' | sort)" \
		"$(jq -r '.functions[] | select(.name // "" | startswith("phase_")) | "\(.name) \(.samples)"' report.json | sort)"
}

@test "recordings from real hardware give their expected figures" {
	need_shared perfdata
	files=("$SHARED"/perfdata/*.data)
	((${#files[@]} >= 16))
	for file in "${files[@]}"; do
		hwsamp report "$file" --json >report.json
		jq -r --slurpfile expected "${file%.data}.expected.json" \
			-f "$BATS_TEST_DIRNAME/perf_data_expected.jq" report.json
	done >differences
	cat differences
	[[ ! -s differences ]]
}

@test "what a perf.data does not say of its machine is left out" {
	need_shared perfdata
	run -0 hwsamp report "$SHARED/perfdata/lbr-simpleperf-lost.data"
	grep -Fx 'Machine    x86_64, Linux 3.13.0-76-generic' <<<"$output"
}

@test "each sample belongs to its own event" {
	need_shared perfdata
	for name in systemwide-fork-storm pebs-group-lost pipe-group hybrid-raptorlake; do
		file=$SHARED/perfdata/$name
		expect_same "$(hwsamp view "$file.data" | grep -o ' event=[^ ]*' | sort | uniq -c | awk '{ print $2, $1 }' | sort)" \
			"$(jq -r '.events[] | select(.samples > 0) | "event=\(.name) \(.samples)"' "$file.expected.json" | sort)"
	done
}

@test "PEBS loads keep their address, latency and data source" {
	need_shared perfdata
	file=$SHARED/perfdata/pebs-load-latency
	expect_same "$(hwsamp view "$file.data" | sed -nE 's/.*\.T([0-9]+) sample .* (ip=\S+) .* (address=.*)/\1 \2 \3/p')" \
		"$(jq -r '.memory_samples[] | "\(.tid) ip=\(.ip) address=\(.addr) latency=\(.weight) data_source=\(.data_src)"' "$file.expected.json")"
	hwsamp report "$file.data" --json >report.json
	expect_json report.json '.loads.sources | map([.source, .samples]) == [["L1", 4], ["fill buffer", 5], ["L2", 1], ["L3", 4]]'
	expect_json report.json '.loads | .median_cycles == 89 and .p99_cycles == 249'
	expect_json report.json '[.tasks[].phase_totals[].loads.samples] | add == 14'
}

@test "Skylake's false duplicates stay out of vectors, and tight loops stay in" {
	need_shared perfdata
	hwsamp report "$SHARED/perfdata/lbr-skylakesp-multiproc.data" --json >skylake.json
	expect_json skylake.json '.branches.left_out_of_vectors.duplicate == 328 and .weight == "instructions"'
	hwsamp report "$SHARED/perfdata/lbr-westmere.data" --json >westmere.json
	expect_json westmere.json '.branches.left_out_of_vectors.duplicate == 0'
	hwsamp report "$SHARED/perfdata/lbr-haswell.data" --json >haswell.json
	expect_json haswell.json '.branches.left_out_of_vectors.duplicate == 0 and .weight == "cycles"'
	run -0 hwsamp report "$SHARED/perfdata/lbr-skylakesp-multiproc.data"
	[[ $output == *"720 backwards, 328 a repeated newest entry"* ]]
	[[ $output == *"456 "*"propeller_sample.bin+0x11a5"* ]]
}

@test "what perf records here reads as perf reads it" {
	# Without timestamps, only a single ring keeps mappings ahead of the samples in them.
	for options in '' '-z' '--call-graph dwarf,1024 -d -W --sample-cpu' '-e task-clock:u --buildid-mmap' \
		'--no-timestamp' '--no-timestamp --per-thread'; do
		# shellcheck disable=SC2086
		perf_record perf.data $options -- "$WORKLOADS/phases" AB 0.05
		agrees_with_perf perf.data
	done
	expect_json report.json '.evidence == "timer" and .weight == "time" and .loads == null'
	expect_json report.json '.branches | .entries == 0 and .ranges == []'
	expect_json report.json '.blocks[0] | .instructions > 1 and .line > 0 and (.file | test("phases.c|spin.h"))'
}

@test "pipe mode reads from a file or from standard input, compressed or not" {
	for options in '' '-z'; do
		# shellcheck disable=SC2086
		perf_record - $options -- "$WORKLOADS/phases" AB 0.05 | tee pipe.data | hwsamp report - --json >piped.json
		agrees_with_perf pipe.data
		cmp piped.json report.json
	done
}

@test "a binary of another build is refused by name, and --symfs finds the right one" {
	cp "$WORKLOADS/phases" program
	perf_record perf.data -- ./program AB 0.05
	mkdir -p flat "tree/$PWD"
	cp program flat/
	cp program "tree/$PWD/"
	cp "$WORKLOADS/family" program
	for command in report view; do
		run -0 --separate-stderr hwsamp "$command" perf.data
		[[ ${stderr-} == *"refused $PWD/program: its build id differs"*--symfs* ]]
	done
	hwsamp report perf.data --json >refused.json
	expect_json refused.json '.functions[0].samples > 0 and .functions[0].name == null and
		.blocks[0].instructions == null'
	for directory in flat tree; do
		hwsamp report perf.data --json --symfs "$directory" >found.json
		expect_json found.json '.functions[0].name != null and .blocks[0].instructions > 1'
	done
	run -2 hwsamp report perf.data --symfs nowhere
}

@test "without a build id, a replaced file is refused until --symfs vouches for it" {
	cp "$WORKLOADS/phases" program
	perf_record perf.data -B -- ./program AB 0.05
	cp program copy
	mv copy program
	run -0 hwsamp report perf.data
	[[ $output == *"refused $PWD/program: no build id"* ]]
	hwsamp report perf.data --json --symfs / >found.json
	expect_json found.json '.functions[0].name != null'
}

@test "a cut or unfinished perf.data gives what came before the cut" {
	perf_record perf.data -- "$WORKLOADS/phases" AB 0.05
	samples=$(hwsamp report perf.data --json | jq .samples)
	read -r start size < <(od -An -tu8 -j40 -N16 perf.data)
	head -c $((start + size / 2 + 3)) perf.data >cut.data
	hwsamp report cut.data --json >cut.json 2>warning
	expect_json cut.json ".truncated and .samples > 0 and .samples < $samples"
	grep -q 'cut.data is truncated' warning
	head -c $((start + size)) perf.data >killed.data
	dd if=/dev/zero of=killed.data bs=1 seek=48 count=8 conv=notrunc status=none
	hwsamp report killed.data --json >killed.json
	expect_json killed.json ".truncated and .samples == $samples"
}

@test "what cannot be read is refused with its cause" {
	printf '2ELIFREP\0\0\0\0\0\0\0\150' >big.data
	run -1 hwsamp report big.data
	[[ $output == *big-endian* ]]
	printf PERFILE2 >short.data
	run -1 hwsamp report short.data
	[[ $output == *"header of short.data is cut short"* ]]
	perf_record threads.data --threads -- true
	run -1 hwsamp report threads.data/data
	[[ $output == *directory*--threads* ]]
}

@test "a directory of perf record --threads reads as perf reads it, compressed or not" {
	for options in '' -z; do
		# shellcheck disable=SC2016,SC2086
		perf_record "threads$options" --threads $options -- \
			sh -c '"$0" AB 0.1 & "$0" BA 0.1; wait' "$WORKLOADS/phases"
		agrees_with_perf "threads$options"
		expect_same "$(perf script -i "threads$options" --ns -F time | tr -d ' :' | sort -n)" \
			"$(hwsamp view "threads$options" | awk '/ sample / { print $1 }')"
	done
}

@test "every command takes a directory of perf record --threads" {
	perf_record threads --threads -F 10000 -- "$WORKLOADS/phases" AB 0.2
	samples=$(hwsamp report threads/ --json | jq .samples)
	hwsamp merge -o copy.hws threads
	hwsamp report copy.hws --json | json_holds ".samples == $samples and .samples > 500"
	hwsamp top -b threads | grep phases
	hwsamp report threads --html page.html
	grep -q phase_a page.html
	hwsamp regions -o out threads
	grep -q phase_a out/report.html
	for command in tma reuse; do
		run -1 hwsamp "$command" threads
		[[ $output != *directory* ]]
	done
	mv threads/data.0 threads/data.9999
	hwsamp report threads --json 2>warning | json_holds .truncated
	grep 'data.N is missing' warning
}

@test "kernel samples of this boot get their names, and those of another address do not" {
	((EUID == 0)) || skip "sampling the kernel needs root"
	perf record -q -N --no-bpf-event -e cpu-clock:k -F 4000 -o perf.data -- dd if=/dev/urandom of=/dev/null bs=1M count=30 status=none
	hwsamp report perf.data --json >report.json
	read -r samples name < <(perf script -i perf.data -F ip,sym | awk '{ print $2 }' | sort | uniq -c | sort -rn)
	expect_json report.json "any(.functions[]; .name == \"$name\" and .samples == $samples)"
	start=$(hwsamp view perf.data | sed -n 's/.*topic=kernel.start text=//p')
	python3 -c 'import sys; start = int(sys.argv[1], 16); sys.stdout.buffer.write(sys.stdin.buffer.read().replace(
		start.to_bytes(8, "little"), (start + (2 << 20)).to_bytes(8, "little")))' "$start" <perf.data >moved.data
	hwsamp report moved.data --json >moved.json
	expect_json moved.json '.samples > 0 and all(.functions[]; .name == null)'
}

@test "a recording made of a perf.data keeps its branches and loads" {
	need_shared perfdata
	for name in lbr-sandybridge-systemwide lbr-skylakesp-multiproc pebs-load-latency; do
		hwsamp merge -o copy.hws "$SHARED/perfdata/$name.data"
		expect_same "$(hwsamp report copy.hws --json | jq '{branches, loads}')" \
			"$(hwsamp report "$SHARED/perfdata/$name.data" --json | jq '{branches, loads}')"
	done
}
