# `make vector-accuracy` measures estimated block vectors against exact ones: see docs/internals/vectors.md.
TRACER := $(BUILD)/tracer/tracer-amd64-linux
TRACER_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags valgrind)) \
	-DVGA_amd64 -DVGO_linux -DVGP_amd64_linux -DVGPV_amd64_linux_vanilla

.PHONY: vector-accuracy

vector-accuracy:
	@scripts/install-packages build test
	@$(MAKE) $(JOBS) $(TRACER) $(BUILD)/tools/vector_overlap
	@tests/vectors/table

test-programs: $(TRACER)

$(BUILD)/tidy/tests/vectors/tracer.ok: TIDY_FLAGS = $(TRACER_FLAGS)

# A Valgrind tool is a static program without libc, beside the library that Valgrind preloads.
$(TRACER): tests/vectors/tracer.c tests/vectors/trace_format.h
	@mkdir -p $(@D)
	@ln -sf /usr/libexec/valgrind/vgpreload_core-amd64-linux.so $(@D)/
	@$(CC) -O2 $(WARNINGS) $(TRACER_FLAGS) -fno-stack-protector -fno-builtin -fno-pie -no-pie \
		-static -nostdlib -u _start -o $@ $< $(shell pkg-config --libs valgrind) \
		-Wl,-Ttext-segment=$(shell pkg-config --variable=valt_load_address valgrind)
