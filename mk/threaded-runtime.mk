# The runtime of threaded region programs is built into the program, as bare code. It must leave
# the vector registers alone, so it does not follow CFLAGS.
THREADED_RUNTIME := $(BUILD)/generated/hwsamp-threaded-runtime

$(THREADED_RUNTIME): $(wildcard engine/threaded/*) include/hwsamp_threads.h include/hwsamp_engine.h
	@echo "  LINK  $@"
	@mkdir -p $(@D)
	@gcc -std=gnu11 -O2 $(WARNINGS) -Iinclude -ffreestanding -fPIE -mgeneral-regs-only \
		-fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables \
		$(filter %.c %.S,$^) -static -no-pie -nostdlib -Wl,--build-id=none \
		-T engine/threaded/layout.ld -o $@

$(BUILD)/obj/user/regions/programs/threaded/restart.o: $(THREADED_RUNTIME)
$(BUILD)/obj/user/regions/programs/threaded/restart.o: CPPFLAGS += -Wa,-I$(BUILD)/generated
