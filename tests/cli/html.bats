#!/usr/bin/env bats
# The HTML page of `report --html` and of `regions`.
load ../common

# Prints the page's text, after checking that it holds only our own elements and links to itself.
text_of() {
	/usr/bin/python3 "$TOP/tests/cli/page_text.py" "$1"
}

# usage: page_tells_report FILE [OPTION...]. Leaves the page's text in "text".
page_tells_report() {
	hwsamp report "$@" >report.txt 2>&1
	hwsamp report "$@" --html page.html 2>/dev/null
	/usr/bin/python3 "$TOP/tests/cli/page_text.py" page.html report.txt
	text_of page.html >text
}

@test "report --html has the timeline with regions, the similarity map and each phase's code" {
	"$TOOLS/busy_machine" busy.hws 4 100 2000
	page_tells_report busy.hws
	[[ $(grep -oP '^Phase \K[A-C](?=, )' text | head -5 | xargs) == 'A B C A B' ]]
	grep -qP '^Phase C, (39\.9|40\.0)\d+ s to (59\.9|60\.0)\d+ s' text
	grep -qP '^C 20\.\d% of the task: gamma (99|100)%' text
	grep -qx Similarity text
	grep -qx 'clock time' text
	grep -qx 'regions of 1000' text
	grep -qP '\tStarts at\tEnds at\tHottest function\t' text
	for function in alpha beta gamma; do
		grep -qP "^\d+\t[\d.]+%\t[\d.]+(\t[\d.]+ m?s on CPU){3}\t$function\t" text
	done
	hwsamp report - --html - <busy.hws | grep -F "id='region1'"
}

@test "the page has every figure and warning of the report on other people's recordings" {
	need_shared perfdata
	for file in "$SHARED"/perfdata/*.data; do
		echo "$file"
		page_tells_report "$file"
		page_tells_report "$file" --time 0.0001- --rows 3
		grep -qP '^Filter\tleft out \d+ more samples, by --time 0.0001-$' text
	done
}

@test "a figure or a warning that the page lacks is noticed" {
	"$TOOLS/busy_machine" busy.hws 4 2 2000
	page_tells_report busy.hws
	sed -i 's/, 0 lost/, 7 lost/; $a hwsamp: warning: a file is missing' report.txt
	run -1 /usr/bin/python3 "$TOP/tests/cli/page_text.py" page.html report.txt
	[[ ${#lines[@]} == 2 && ${lines[0]} == *'7 lost' ]]
}

@test "the page says what a filter kept, and lists a mix's workloads and cgroups" {
	"$TOOLS/busy_machine" busy.hws 8 4 2000
	hwsamp merge -o mix.hws busy.hws busy.hws
	page_tells_report mix.hws --time 1-2.5 --pid 1000,1004-1005 --cgroup /services
	grep -qP '^Filter\t.* by --time 1-2.5 --pid 1000,1004-1005 --cgroup /services$' text
	grep -qP '^Share\tSamples\tWorkload$' text
	grep -qP '\tW1 +/services/pool1$' text
}

@test "tasks are in order of share, and --rows shows them all, however small" {
	"$TOOLS/busy_machine" busy.hws 300 2 2000
	page_tells_report busy.hws --rows 1000
	[[ $(grep -cP ' W0\.T\d+, pid ' text) == 302 ]]
	grep -oP '[\d.]+(?=% of the run)' text | sort -crn
	run -1 grep -F 'more tasks' text
	page_tells_report busy.hws --rows 2
	grep -qF '... and 300 more tasks' text
}

@test "a task's only phase is all of it, among samples of several events" {
	need_shared perfdata
	page_tells_report "$SHARED/perfdata/systemwide-fork-storm.data"
	[[ $(grep -oP '^[A-Z] [\d.]+%(?= of the task)' text | sort -u) == 'A 100.0%' ]]
	grep -oP '[\d.]+(?=% of the run)' text | sort -crn
}

@test "Top-down trees of the run and of each phase are on the page, with their verdicts" {
	"$TOOLS/top_down_run" counted.hws
	page_tells_report counted.hws
	sed '/^Phases$/q' text | grep -P '^Retiring.*\t46\.0%\tslots\t'
	sed -n '/^A 50.0% of the task/,/^B /p' text >waiting
	grep -qP '^Slow PAUSE bottleneck\t84\.0%\tcycles\t' waiting
	grep -q '^Bottleneck: Backend bound.*Slow PAUSE$' waiting
	sed -n '/^B 50.0% of the task/,$p' text | grep -P '^Retiring.*\t90\.0%\tslots\t'
}

@test "regions leaves a page, also for vectors alone" {
	"$TOOLS/busy_machine" busy.hws 4 60 2000
	hwsamp regions -o sampled busy.hws
	text_of sampled/report.html >text
	grep -qx Timeline text
	grep -qP 'the regions stand for (99\.9|100\.0)% of the recording' text
	printf 'T:%d:100\n' 1 1 1 2 2 2 1 1 >run.bb
	hwsamp regions -o vectors --max-k 2 run.bb
	text_of vectors/report.html >text
	grep -qx Similarity text
	run -1 grep -qx Timeline text
	grep -qP '^2 regions of 8 intervals' text
	grep -qP '\t62\.5%\t5\.00\t100 instructions\t' text
}

@test "markup, escapes and bad UTF-8 in names stay text" {
	local name=$'<img src=x>\'\e\xff&'
	objcopy --redefine-sym 'phase_a=</td><script>alert(1)</script>' "$WORKLOADS/phases" "./$name"
	hwsamp record -o "$name.hws" -- "./$name" A 0.3
	hwsamp report "$name.hws" --html page.html
	text_of page.html >text
	grep -qF '</td><script>alert(1)</script>' text
	grep -qF "<img src=x>'??&" text
}

@test "a recording without samples still makes a page, and is never overwritten by it" {
	"$TOOLS/busy_machine" busy.hws 4 1 100
	head -c 40 busy.hws >cut.hws
	page_tells_report cut.hws
	grep -q 'is truncated' text
	run -1 hwsamp report busy.hws --html ./busy.hws
	[[ $output == *"the recording itself"* ]]
	run -1 hwsamp report busy.hws --html absent/page.html
	run -1 hwsamp report busy.hws --html /dev/full
	run -2 hwsamp report busy.hws --html page.html --json
}

@test "a recording of reuse gets its miss-ratio curve" {
	# A loop over 3,000 lines misses always below 187.5 KiB, and hardly ever above.
	seq 300000 | awk '{ printf " L %x,8\n", $1 % 3000 * 64 }' | "$TOOLS/reuse_trace" 3000 1
	page_tells_report line.hws
	grep -qP '^all tasks, \d+ samples$' text
	grep -qP '^\d+ +100\.0% +\d\.\d% ' text
}
