#!/usr/bin/env bats
# What report and top show of stacks, groups and code, on a recording whose every figure is known.
# shellcheck disable=SC2016
load ../common
load ../screen

LONG='db::Index<std::basic_string<char, std::char_traits<char>, std::allocator<char> >, long>::find'
HOSTILE='</script><b x="'\''">;\033[2J\377%n'
SHOWN='</script><b x="'\''">;?[2J?%n'

setup_file() {
	export RUN=$BATS_FILE_TMPDIR/run.hws
	"$TOOLS/invent" "$RUN" <<-END
		stacks
		task 10 10 solver
		run 300 start|main|load|copy
		block 2000 start|main|load|read|k:vfs_read|k:pipe_read|k:schedule|k:__schedule
		run 200 start|main|walk|walk|walk|copy
		run 400 start|main|solve^step^dot
		wait 100
		task 10 11 helper
		block 3000 thread|$HOSTILE|k:futex_wait
		task 20 20 cc1
		run 30 start|main|$LONG
		task 21 21 cc1
		run 20 [cut]|walk|copy
		run 50 start|$HOSTILE|k:clear_page
	END
}

teardown() {
	close_screen
}

@test "report reads hwsamp.hws by default, sums by command and shortens names" {
	run -1 hwsamp report
	[[ $output == *hwsamp.hws* ]]
	cp "$RUN" hwsamp.hws
	hwsamp report >text
	grep -qP '^ 10\.0% +100 +2 +2  cc1$' text
	grep -qF ' db::Index<std::basic_string<...>, long>::find  (app)' text
	grep -qP '^Stacks +20 of 1000 \(2\.0%\) were cut short' text
	grep -qP '^ 93\.0% +930 +0\.0%  main  \(app\)$' text
	hwsamp report --json | json_holds --arg long "$LONG" 'any(.functions[]; .name == $long) and
		[.commands[] | [.command, .processes, .percent]] == [["solver", 1, 90], ["cc1", 2, 10]]'
}

@test "--sort sums by any keys, under perf's names too" {
	hwsamp report "$RUN" --sort comm,sym | grep -P '^ 50\.0% +500  solver +copy +app$'
	hwsamp report "$RUN" --sort pid,object --json | json_holds '[.groups[] | [.pid, .object, .samples]] ==
		[[10, "/invented/app", 900], [21, "[kernel]", 50], [20, "/invented/app", 30], [21, "/invented/app", 20]]'
	run -2 hwsamp report "$RUN" --sort colour
	run -2 hwsamp report "$RUN" --sort function --folded
	run -2 hwsamp report "$RUN" --sort function --phase A
}

@test "totals, callers and callees count a recursive stack once" {
	hwsamp report "$RUN" --json | json_holds '.calls | .samples == 1000 and .cut_samples == 20 and
		(.functions | map({(.name): .}) | add |
		 .walk.total_percent == 22 and .walk.self_percent == 0 and .dot.inlined and .dot.self_samples == 400 and
		 [.copy.callers[] | [.name, .samples]] == [["load", 300], ["walk", 220]] and
		 [.walk.callees[] | [.name, .samples]] == [["copy", 220], ["walk", 200]])'
	hwsamp report "$RUN" --callers copy >text
	expect_same "$(grep -oP '^ *[\d.]+% +\K\d+ +\S+' text)" "$(printf '%s\n' '300  load' '300    main' \
		'300      start' '220  walk' '200    main' '200      start')"
	hwsamp report "$RUN" --callers 'Index<...>::find' --json | json_holds '.callers[0].name == "main"'
	run -1 hwsamp report "$RUN" --callers Index --phase A
	[[ $output == *"no function of phase A of solver (W0.T10) has 'Index'"* ]]
}

@test "folded stacks, of the run, of a phase and of time blocked" {
	expect_same "$(hwsamp report "$RUN" --folded)" "[cut];walk;copy 20000000
start;${SHOWN/;/:};clear_page 50000000
start;main;$LONG 30000000
start;main;load;copy 300000000
start;main;solve;step;dot 400000000
start;main;walk;walk;walk;copy 200000000"
	hwsamp report "$RUN" --json >report.json
	hwsamp report "$RUN" --folded --phase B >phase
	grep -q '^start;main;solve;step;dot ' phase
	expect_json report.json --argjson sum "$(awk '{ sum += $NF } END { print sum }' phase)" \
		'.tasks[0].phase_totals[1].samples * 1e6 == $sum'
	expect_same "$(hwsamp report "$RUN" --folded --off-cpu --sort command,task)" \
		"solver;helper;thread;${SHOWN/;/:};futex_wait 3000000000
solver;solver;start;main;load;read;vfs_read;pipe_read;schedule;__schedule 2000000000"
	run -1 hwsamp report "$RUN" --folded --phase Z
	[[ $output == *'no task has a phase Z, only A B'* ]]
}

@test "each thread's clock time is divided, also if it has no samples" {
	hwsamp report "$RUN" >text
	grep -qP '^ 70\.0% +3\.000 +0\.900 +0\.100 +2\.000  W0\.T10 +solver$' text
	grep -qP '^ 40\.0% +2\.000  pipe_read, read, load, main, start$' text
	hwsamp report "$RUN" --json | json_holds '.off_cpu | .stacks_ns == 5e9 and
		[.threads[] | [.tid, .running_ns, .waiting_ns, .blocked_ns]] == [[11, 0, 0, 3e9], [10, 9e8, 1e8, 2e9]] and
		(.stacks[1] | .frames[0] == "start" and .ns == 2e9)'
	hwsamp report "$RUN" --off-cpu --phase A | grep 'of the 2.000 s blocked in phase A'
}

@test "go tool pprof opens the profile, and has our totals" {
	hwsamp report "$RUN" --pprof run.pb.gz
	hwsamp report "$RUN" --json >report.json
	go tool pprof -top -unit ns -nodefraction 0 run.pb.gz >top
	expect_same "$(sed -nE 's/ \(inline\)$//; s/^ *([0-9]+)(ns)? +\S+% +\S+% +([0-9]+)ns +\S+% +/\1 \3 /p' top | sort)" \
		"$(jq -r '.calls.functions[] | "\(.self_samples * 1e6) \(.total_samples * 1e6) \(.name)"' report.json | sort)"
	hwsamp report "$RUN" --pprof - --off-cpu --phase A >blocked.pb.gz
	go tool pprof -top blocked.pb.gz | grep -P '100% of 2s total'
}

@test "a recording without stacks exports its functions, and says what is missing" {
	printf 'task 1 1 app\nrun 7 main|work\n' | "$TOOLS/invent" bare.hws
	run -0 --separate-stderr hwsamp report bare.hws --folded
	# shellcheck disable=SC2154
	[[ $output == 'work 7000000' && $stderr == *'record with -g'* ]]
	hwsamp report bare.hws --json | json_holds '.calls == null and .off_cpu == null'
	run -1 hwsamp report bare.hws --callers work
	run -1 hwsamp report bare.hws --off-cpu
	run -1 hwsamp report bare.hws --pprof ./bare.hws
	run -2 hwsamp report bare.hws --folded --json
	run -2 hwsamp report bare.hws --folded --pprof out
	hwsamp report bare.hws --html page.html
	run -1 grep -F '<script' page.html
}

@test "--annotate prints a function's code with its samples" {
	hwsamp report "$RUN" --annotate copy | grep -P '^ +52\.0 +52\.0  > [0-9a-f]+  nop$'
	hwsamp report "$RUN" --annotate solve --json |
		json_holds '.percent == 40 and (.instructions | length == 16 and .[-1].code == "ret")'
	run -1 hwsamp report "$RUN" --annotate main
}

@test "the page has the report's figures, a flame graph for the run and each phase, and links both ways" {
	hwsamp report "$RUN" >report.txt
	hwsamp report "$RUN" --html page.html
	/usr/bin/python3 "$TOP/tests/cli/page_text.py" page.html report.txt
	[[ $(grep -m1 -oP '<h2 .*?>\K[^<]+' page.html) == 'Processes and functions' ]]
	grep -qP "^<div class='flame' data-calls='0,0,1000000000,1000,1,1,100000000,100," page.html
	grep -qP "data-calls='0,0,5000000000,0," page.html
	[[ $(grep -c "class='flame'" page.html) == 7 ]]
	grep -qP "</summary>\s*<div class=phase id='task0B'>" <(tr -d '\n' <page.html)
	grep -qF "href='#timeline1'" page.html
	node --check "$TOP/user/report/html/flame.js"
}

@test "top: the flame graph zooms, searches and leads to callers and code" {
	open_screen 100 24 "TERM=xterm-256color hwsamp top $RUN --ascii --sort samples"
	see 'F Flames'
	press '$'
	see ENDED
	press F r
	see 'Flame graph: the whole run .* 1000 samples, 2\.0% cut' '^>all' '\|solve +\|walk' '\|dot '
	press / c o p y Enter
	see '\* 52\.0% match' '^30\.0% 300 samples, self 30\.0%  copy' '>copy .*' '\*copy'
	press n Up Up Up Enter
	see '^>walk$' '^\*copy$'
	see_no '\|solve '
	press C
	see '^caller +20\.0 +93\.0 +0\.0  main' '^==> +22\.0 +0\.0  walk' '^callee +22\.0 +52\.0 +52\.0  copy'
	press Down a
	see 'copy in app: the whole run .* 52\.0% of 1000 samples'
	press Escape
	see 'Callers and callees'
	press F o
	see 'Flame graph, time blocked' '\|pipe_read'
	press Escape
	see '\|futex_wait'
	mouse 0 90 8
	see '^60\.0% 3\.000 s, self 0\.0%  \Q'"$SHOWN"'\E'
	terminal resize-window -x 12 -y 5
	press q
	see 'status 0'
}
