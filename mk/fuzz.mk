# libFuzzer targets under ASan and UBSan. `make fuzz` runs each for FUZZ_SECONDS and keeps what it
# learns in build/fuzz/corpus; `make fuzz-NAME` runs one; `make test` gives each a short seeded run.
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 180
FUZZ_BUILD = $(BUILD)/fuzz
# Unoptimised, because building then takes half the time.
FUZZ_CFLAGS ?= -O0 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link \
	-fno-sanitize-recover=all
# Warnings are the business of the ordinary build.
INSTRUMENTED = -s $(JOBS) BUILD=$(FUZZ_BUILD) CC=$(CLANG) CFLAGS='$(FUZZ_CFLAGS)' WARNINGS=-w

.PHONY: fuzz fuzzers test-fuzz

fuzz: $(addprefix fuzz-,$(FUZZ_NAMES))

fuzz-%: fuzzers
	@tests/fuzz/run $(FUZZ_BUILD) $* $(FUZZ_BUILD)/corpus/$* -max_total_time=$(FUZZ_SECONDS)

test-fuzz: fuzzers
	@rm -rf $(FUZZ_BUILD)/fresh
	@for name in $(FUZZ_NAMES); do \
		tests/fuzz/run $(FUZZ_BUILD) $$name $(FUZZ_BUILD)/fresh/$$name \
			-seed=1 -runs=3000 -max_total_time=2 || exit 1; \
	done

fuzzers:
	@$(MAKE) $(INSTRUMENTED) $(addprefix $(FUZZ_BUILD)/fuzzers/,$(FUZZ_NAMES))

$(BUILD)/fuzzers/%: $(call objects,tests/fuzz/fuzz_%.c tests/fuzz/interning.c) $(BUILD)/libhwsamp.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LDLIBS)

# They parse nothing, and their loops would take most of the time of the sanitised unit tests.
ifneq ($(findstring fuzzer-no-link,$(CFLAGS)),)
$(BUILD)/obj/user/cluster/%.o $(BUILD)/obj/user/phases/%.o: override CFLAGS += -O2 -fno-sanitize=fuzzer-no-link
# Some tests put a million events through these.
$(foreach folder,base hotspots profile record trace,$(BUILD)/obj/user/$(folder)/%.o): override CFLAGS += -O1
endif
