# Lint covers product and tests alike. Kernel code goes through sparse instead of clang-tidy.
tree = $(shell find .ci bpf completions engine include kmod scripts tests tui user -type f $(1) 2>/dev/null | sort)
interpreted_by = $(shell grep -lsE '^\#!.*\b($(1))$$' $(call tree,) /dev/null)

C_FILES = $(call tree,\( -name '*.[ch]' -o -name '*.cc' \))
KERNEL_FILES = $(filter kmod/% tests/guest/pmu/%,$(C_FILES))
TIDY_FILES = $(filter-out $(KERNEL_FILES),$(filter %.c,$(C_FILES)))
SHELL_FILES = $(sort $(call tree,-name '*.bash') $(call interpreted_by,sh|bash|bats))
PYTHON_FILES = $(sort $(call tree,-name '*.py') $(call interpreted_by,python3))

.PHONY: lint lint-format lint-tidy lint-shell lint-tests lint-python lint-layers lint-links lint-kernel \
	format

lint:
	@scripts/install-packages build test lint
	@$(MAKE) $(JOBS) lint-format lint-shell lint-tests lint-python lint-layers lint-links lint-kernel lint-tidy

format:
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

lint-tests:
	@scripts/check-tests $(filter %.bats %.bash,$(filter tests/%,$(SHELL_FILES)))

lint-python:
	@/usr/bin/python3 -m flake8 $(PYTHON_FILES)
	@/usr/bin/python3 -m mypy --strict --ignore-missing-imports --no-error-summary \
		--scripts-are-modules \
		--cache-dir $(BUILD)/mypy $(filter-out tests/%,$(PYTHON_FILES))

lint-layers: $(call objects,$(CLI_SOURCES) $(LIBRARY_SOURCES)) $(ENGINE_OBJECTS)
	@scripts/check-layers $^

lint-links:
	@scripts/check-links

lint-kernel:
	@for kernel in $(GUEST_KERNELS); do tests/guest/lint-modules $$kernel || exit 1; done

lint-tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(TIDY_FILES))

# At the default of 225,000 nodes a function, the analyser alone takes most of the time CI has.
ANALYSER_DEPTH := -Xclang -analyzer-config -Xclang max-nodes=30000
tidy_flags = $(if $(filter bpf/%,$<),$(BPF_FLAGS),$(HS_CPPFLAGS) $(TIDY_FLAGS))

$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(GENERATED)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(tidy_flags) $(ANALYSER_DEPTH) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@$(if $(filter bpf/%,$<),$(CLANG),$(CC)) $(tidy_flags) -MM -MP -MT $@ -MF $@.d $<
	@touch $@

-include $(shell find $(BUILD)/tidy -name '*.d' 2>/dev/null)
