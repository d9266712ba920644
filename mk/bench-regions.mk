# The accuracy and cost of `regions -- COMMAND`: see docs/reference/accuracy.md.
PROGRAMS ?= open held_out threads
REPEATS ?= 3

.PHONY: bench-cold bench-regions bench-drift test-judge

bench-cold: all
	@scripts/install-packages judge
	tests/judge/cold --hwsamp $(BUILD)/hwsamp --directory $(BUILD)/judge --repeats $(REPEATS)

bench-regions: all
	@scripts/install-packages judge
	tests/judge/bench --hwsamp $(BUILD)/hwsamp --directory $(BUILD)/judge --repeats $(REPEATS) \
		$(if $(SIMPOINT),--simpoint $(SIMPOINT)) $(PROGRAMS)

bench-drift: all $(BUILD)/tools/find_markers
	@scripts/install-packages judge
	tests/judge/drift

test-judge:
	@scripts/install-packages judge
	tests/judge/refsim/selftest

$(BUILD)/tidy/tests/judge/%.ok: TIDY_FLAGS = -DVGA_amd64=1 -DVGO_linux=1 -DVGP_amd64_linux=1 \
	-DVGPV_amd64_linux_vanilla=1 $(patsubst -I%,-isystem %,$(shell pkg-config --cflags valgrind))
