#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # templates stay unexpanded; bats sets $stderr
# shellcheck disable=SC2030,SC2031 # each test exports its own stand-ins
load ../common
load ../regions

@test "simpoint: run.bb avoids what SimPoint misreads" {
	printf 'T:0:600 :140737488355328:400\nT\nT:0:0\nT:7:999.5 :0:0.5' >odd.bb
	hwsamp regions -o out --max-k 3 odd.bb
	rm odd.bb
	run -0 hwsamp export out --format simpoint
	[[ $output == *renumbered* && $output == *'simpoint -loadFVFile'* ]]
	expect_lines out/simpoint/run.bb 'T:2:600 :3:400 ' 'T:1:1 ' 'T:1:1 ' 'T:4:999.5 :2:0.5 '
	expect_lines out/simpoint/run.simpoints '0 0' '1 1' '3 2'
	expect_lines out/simpoint/run.weights '0.2500000000 0' '0.5000000000 1' '0.2500000000 2'
}

@test "simpoint: vectors that changed since are refused" {
	cp "$SEEDS/bb/plain.bb" .
	hwsamp regions -o out plain.bb
	echo T:1:1000 >>out/vectors.bb
	run -1 hwsamp export out --format simpoint
	[[ $output == *'not the file that the regions were chosen from'* ]]
}

@test "simpoint: a line stays under 1 MiB and keeps its sum" {
	seq 150000 | awk 'BEGIN { printf "T" } { printf ":%d:%d ", $1, $1 % 100 + 1 } END { print "" }' >wide.bb
	hwsamp regions -o out wide.bb
	run -0 hwsamp export out --format simpoint
	[[ $output == *'coldest blocks were merged'* ]]
	(($(wc -c <out/simpoint/run.bb) < 1048576))
	[[ $(tr ' ' '\n' <out/simpoint/run.bb | awk -F: '{ sum += $3 } END { print sum }') == 7575000 ]]
}

@test "gem5: markers, restore counts, and one checkpoint per region" {
	result out markers
	run -0 hwsamp export out --format gem5
	[[ $output == *'region 2 has a shorter warm-up'* && $output == *'simulate.py checkpoint'* ]]
	expect_json out/gem5/looppoint.json '
		.["1"].simulation.start == {pc: 4198432, global: 1} and
		.["2"].warmup.start == {pc: 4198720, count: 100} and
		.["3"] == {multiplier: 4, simulation: {start: {pc: 4198720, global: 500, relative: 100},
				end: {pc: 4198912, global: 70, relative: 30}},
			warmup: {start: {pc: 4198720, count: 400}, end: {pc: 4198720, count: 500}}} and
		.["4"].simulation.end == {pc: 4198432, global: 2, relative: 1}'
	expect_json out/gem5/restore-3.json '.["3"].simulation | .start.global == 100 and .end.global == 30'
	expect_json out/gem5/restore-2.json '.["2"].simulation | .start.global == 100 and .end.global == 200'
}

@test "gem5: regions whose markers it cannot use keep their programs" {
	result out markers "$WITH_PROGRAMS | .regions[2].end.image = 1 | .regions[3].start.count = 2147483648"
	run -0 hwsamp export out --format gem5
	[[ $output == *'no checkpoint, can run regions 3, 4'*'Only a checkpoint can run region 2'*'simulate.py checkpoint'* ]]
	expect_json out/gem5/looppoint.json 'keys == ["1", "2"]'
	expect_lines out/gem5/programs.csv region,program,warmup_instruction,start_instruction,end_instruction \
		1,programs/1,100,1000,2000 3,programs/3,100,3000,6000 4,programs/4,100,4000,8000

	result out markers "$WITH_PROGRAMS | .regions[1].end.image = 1"
	run -0 hwsamp export out --format gem5
	[[ $output == *'gem5 cannot run region 2'* && $output != *'simulate.py checkpoint'* ]]
	run -0 hwsamp export out --format jobs --command 'run {start_instruction} {end_instruction}'
	[[ $output == *'region 2 has no program, and so no job'* ]]
	expect_lines out/jobs/jobs.txt 'run 1000 2000' 'run 3000 6000' 'run 4000 8000'
}

@test "gem5: the user's machine outlasts every export" {
	result out markers
	hwsamp export out --format gem5
	mv out/gem5/machine.py first.py
	echo mine >out/gem5/machine.py
	result out instructions
	hwsamp export out --format gem5
	expect_lines out/gem5/machine.py mine
	rm out/gem5/machine.py
	hwsamp export out --format gem5
	cmp first.py out/gem5/machine.py
}

@test "gem5: the configuration holds the command byte for byte" {
	result out markers '.provenance.command = ["a\"b\\", "é\n", {base64: "/w=="}]'
	hwsamp export out --format gem5
	python3 - <<-'END'
		import ast, os
		tree = ast.parse(open("out/gem5/simulate.py").read())
		node = next(n for n in tree.body if isinstance(n, ast.AnnAssign) and n.target.id == "COMMAND")
		words = eval(ast.unparse(node.value))
		assert list(map(os.fsencode, words)) == [b'a"b\\', "é\n".encode(), b"\xff"], words
	END
}

@test "gem5: instruction counts become SimPoint files, and replace an earlier export" {
	result out markers
	hwsamp export out --format gem5
	touch out/gem5/notes.txt
	result out instructions
	run -0 hwsamp export out --format gem5
	[[ $output == *'run.simpoints,run.weights,1000,1000'* ]]
	[[ $(cd out/gem5 && echo *) == 'machine.py notes.txt run.simpoints run.weights simulate.py' ]]
	expect_lines out/gem5/run.simpoints '0 0' '2 1' '6 2'
	grep -F '3: (5000, 1000, 1000),' out/gem5/simulate.py
}

@test "looppoint: PinPoints rows, and Sniper's arguments" {
	result out markers
	hwsamp export out --format looppoint
	grep -Fx 'cluster 2 from slice 5,global,3,0x401140,demo,0x1140,500,0x401200,demo,0x1200,70,20,0,0.40000000,4.00000000,simulation' out/looppoint/regions.csv
	grep -Fx 'Warmup for regionid 3,global,7,0x401140,demo,0x1140,400,0x401140,demo,0x1140,500,100,0,0.00000,0.000,warmup:3' out/looppoint/regions.csv
	make_words
	run -0 env SNIPER="$PWD/words" SNIPER_OPTIONS='-c small' out/looppoint/sniper.sh 3
	[[ $output == "[-n][2][-d][$PWD/out/looppoint/results/3][-c][small][--roi-script][--no-cache-warming][-v][-ssimuserroi][--trace-args=-control warmup-start:address:demo+0x1140:count400:global][--trace-args=-control start:address:demo+0x1140:count500:global][--trace-args=-control stop:address:demo+0x1200:count70:global][--][/opt/demo]['two words']['it'\\''s']" ]]
	run -0 env SDE="$PWD/words" out/looppoint/sde.sh 1 other
	[[ $output == '[-control][start:address:demo+0x1020:count1:global][-control][stop:address:demo+0x1140:count100:global][--][other]' ]]
	run -2 out/looppoint/sde.sh 9

	result out instructions
	run -0 hwsamp export out --format looppoint
	[[ $output == *'-regions:warmup 1000 -regions:overlap-ok'* ]]
	grep -Fx 'cluster 2 from slice 6,0,3,6001,7000,0.50000000' out/looppoint/regions.csv
	run -0 env SNIPER="$PWD/words" out/looppoint/sniper.sh 3 program
	[[ $output == *'ins_global=5]'*'ins_per_core=5][-s][roi-icount:5000:1000:1000][--][program]' ]]
}

@test "champsim: the trace starts with the warm-up" {
	result out instructions
	hwsamp export out --format champsim
	make_words
	run -0 env PIN=./words out/champsim/trace.sh 3 program input
	[[ $output == *'[-s][5000][-t][2000][--][program][input]' ]]
	run -0 env CHAMPSIM=./words out/champsim/simulate.sh 3
	[[ $output == '[--warmup-instructions][1000][--simulation-instructions][1000]'*region-3* ]]
	run -2 out/champsim/trace.sh 3
}

@test "dynamorio: rows with a gap that it cannot time are merged, and the table finds each region" {
	result out instructions
	hwsamp export out --format dynamorio
	expect_lines out/dynamorio/intervals.csv 0,7000
	for gap in 10485760 10485761; do
		result out instructions "del(.regions[0]) | .regions[1] |= ((.warmup, .start, .end).count += $gap - 2000)"
		hwsamp export out --format dynamorio
		cp out/dynamorio/intervals.csv $gap.csv
	done
	expect_lines 10485760.csv 0,10490760
	expect_lines 10485761.csv 0,3000 10488761,2000
	expect_lines out/dynamorio/windows.csv region,window,offset,warmup,length,weight,multiplier \
		2,0,1000,1000,1000,0.25,2 3,1,0,1000,1000,0.5,4
}

# usage: refused FORMAT CAUSE RESULT FILTER
refused() {
	result out "${@:3}"
	run -1 --separate-stderr hwsamp export out --format "$1"
	[[ $stderr == *"$2"*'try: '* && ! -e out/$1 ]]
}

@test "an export that its consumer would misread is refused, with the remedy" {
	local estimated='.regions[] |= (del(.warmup) | .start.kind = "estimate" | .end.kind = "estimate")'
	refused gem5 'marker in /lib/libm.so.6' markers '.regions[2].end.image = 1'
	refused gem5 'counts only to 2147483647' markers '.regions[2].end.count = 2147483648'
	refused gem5 'differ in length' instructions '.regions[1].start.count = 2001'
	refused gem5 '4 threads' instructions '.provenance.threads = 4'
	refused gem5 'estimated from samples' instructions "$estimated"
	refused looppoint 'estimated from samples' instructions "$estimated"
	refused looppoint "cannot name 'my demo'" markers '.images[0].path = "/opt/my demo"'
	refused looppoint 'two images are called demo' markers '.images[1].path = "/lib/demo"'
	refused champsim 'begin at markers' markers '.provenance.threads = 1'
	refused champsim '2 threads' instructions '.provenance.threads = 2'
	refused dynamorio 'begin at markers' markers
	refused simpoint 'no vectors.bb' markers
}

@test "jobs: parallel and the array script pass any path on unchanged" {
	local odd=$'o d\'d" $(touch run) `touch run`;\n*\\'
	result "$odd" markers --arg odd "$odd" '.images[0].path = $odd | .provenance = {command: ["a", $odd]}'
	make_words
	hwsamp export "$odd" --format jobs \
		--command "./words {id} {start_file} \"<{end_file}>\" '<{dir}>' {start_count} {command} \${HOME} '{print}' >{id}.out # x"
	[[ $(wc -l <"$odd/jobs/jobs.txt") == 4 ]]
	HOME=$PWD parallel <"$odd/jobs/jobs.txt"
	local expected="[3][$odd][<$odd>][<$PWD/$odd>][500][a][$odd][$PWD][{print}]"
	[[ $(<3.out) == "$expected" && -s 1.out && -s 2.out && -s 4.out && ! -e run ]]
	rm 3.out
	HOME=$PWD SLURM_ARRAY_TASK_ID=3 "$odd/jobs/slurm.sh"
	[[ $(<3.out) == "$expected" ]]
	grep -x '#SBATCH --array=1-4' "$odd/jobs/slurm.sh"
}

@test "jobs: a faulty template is explained" {
	result out instructions
	run -1 hwsamp export out --format jobs --command 'run {regoin}'
	[[ $output == *'no value for {regoin}'*'{id}'*'{skip}'* ]]
	run -1 hwsamp export out --format jobs --command 'run "{start_address}"'
	run -1 hwsamp export out --format jobs --command 'run {id} "open'
	run -1 hwsamp export out --format jobs --command 'run'
	run -1 hwsamp export out --format jobs --command $'run {id}\nmore'
	run -2 hwsamp export out --format jobs
	run -2 hwsamp export out --format sniper
	run -1 hwsamp export nowhere --format gem5
	[[ $output == *"hwsamp regions -o"* && ! -e out/jobs ]]
}

@test "Sniper's second parsing leaves the arguments and the results' path as they are" {
	local words=('two words' '' "it's" '$(touch run)' $'line\nend\n' '*' $'\xff\\')
	result 'o $(touch run)' markers
	hwsamp export o\ * --format looppoint
	make_words
	printf '#!/bin/bash\nbash -c "echo done >$4/sim.out"\nwhile [ "$1" != -- ]; do shift; done\nshift\nbash -c "$*"\n' >sniper
	chmod +x sniper
	SNIPER=./sniper 'o $(touch run)/looppoint/sniper.sh' 2 ./words "${words[@]}" | cmp - <(./words "${words[@]}")
	[[ ! -e run && $(cat o\ */looppoint/results/2/sim.out) == $'done\n# hwsamp regions r'*' region 2' ]]
}

@test "every script gives the program its arguments, directory, variables and input" {
	mkdir 'work dir'
	echo text >'the input'
	printf '#!/bin/sh\necho "$1|${PWD##*/}|$region|$(cat)"\n' >'work dir/show'
	printf '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done\nshift\nexec "$@"\n' >tool
	chmod +x tool 'work dir/show'
	export PIN=./tool SDE=./tool SNIPER=./tool DRRUN=./tool
	local run='.provenance = {command: ["./show", "one"], directory: "\($here)/work dir",
		environment: ["region=a b", "odd%name=1"], standard_input: "\($here)/the input"}'
	result marked markers --arg here "$PWD" "$run"
	result out instructions --arg here "$PWD" "$run"
	hwsamp export marked --format looppoint
	for format in looppoint champsim dynamorio; do hwsamp export out --format $format; done
	hwsamp export out --format jobs --command '{command}'
	for script in marked/looppoint/{sniper,sde}.sh\ 2 out/{looppoint/sniper,champsim/trace}.sh\ 2 \
		out/dynamorio/trace.sh 'env SLURM_ARRAY_TASK_ID=2 out/jobs/slurm.sh'; do
		[[ $($script) == 'one|work dir|a b|text' ]]
	done
}

@test "looppoint: a library has the name that the loader opened" {
	echo 'int work(void) { return 0; }' >work.c
	echo 'int work(void); int main(void) { return work(); }' >main.c
	gcc -shared -fPIC -Wl,-soname,libwork.so.1 work.c -o libwork.so.1.2.3
	gcc -shared -fPIC work.c -o libbare.so.4.5
	ln -s libwork.so.1.2.3 libwork.so.1
	ln -s libbare.so.4.5 libbare.so
	gcc main.c -o demo -Wl,--no-as-needed ./libwork.so.1 -L. -lbare
	for library in libwork.so.1.2.3:libwork.so.1 libbare.so.4.5:libbare.so; do
		result out markers --arg main "$PWD/demo" --arg library "$PWD/${library%:*}" \
			'.images[0].path = $main | .images[1].path = $library | .regions[2].end.image = 1'
		hwsamp export out --format looppoint
		grep -F ",${library#*:},0x401200," out/looppoint/regions.csv
		grep -F "stop:address:${library#*:}+0x401200" out/looppoint/sniper.sh
	done
}

@test "champsim: a trace that is short, or of other regions, is not simulated" {
	result out instructions
	hwsamp export out --format champsim
	printf '#!/bin/sh\ntruncate -s $((64 * TRACED)) "$4"\n' >pin
	printf '#!/bin/sh\necho "*** Reached end of trace"\ncat "%s"\n' "$SEEDS/simulator_output/champsim.txt" >champsim
	chmod +x pin champsim
	export PIN=./pin CHAMPSIM=./champsim
	TRACED=1500 out/champsim/trace.sh 3 program
	run -1 out/champsim/simulate.sh 3
	[[ $output == *'has 1500 of 2000 instructions'* ]]
	TRACED=2000 out/champsim/trace.sh 3 program
	out/champsim/simulate.sh 3
	hwsamp estimate out out/champsim/results --json | json_holds '.cpi == 2.5'

	result out instructions '.regions[2].start.count = 6001'
	hwsamp export out --format champsim
	run -1 out/champsim/simulate.sh 3
	[[ $output == *'not traced for these regions'* ]]
}
