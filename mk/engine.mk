# The engine is a Valgrind tool, which is linked with Valgrind's core and built into the program.
# It has no C library, so it does not follow CFLAGS.
valgrind_says = $(shell pkg-config $(1) valgrind)
VALGRIND_CPPFLAGS = -DVGA_amd64=1 -DVGO_linux=1 -DVGP_amd64_linux=1 -DVGPV_amd64_linux_vanilla=1 \
	$(patsubst -I%,-isystem %,$(call valgrind_says,--cflags))
ENGINE := $(BUILD)/generated/hwsamp-engine
ENGINE_OBJECTS := $(call objects,$(wildcard engine/*.c))
ENGINE_CC = gcc -std=gnu11 -O2 -flto $(WARNINGS) -fno-strict-aliasing \
	-fno-builtin -fno-stack-protector -fno-pie

$(ENGINE_OBJECTS): $(BUILD)/obj/%.o: %.c | $(BUILD)/packages-found
	@echo "  CC    $<"
	@mkdir -p $(@D)
	@$(ENGINE_CC) -Iinclude $(VALGRIND_CPPFLAGS) -MD -MP -c -o $@ $<

$(ENGINE): $(ENGINE_OBJECTS)
	@echo "  LINK  $@"
	@mkdir -p $(@D)
	@$(ENGINE_CC) $^ -s -static -no-pie -nodefaultlibs -nostartfiles -u _start -Wl,--build-id=none \
		-Wl,-Ttext-segment=$(call valgrind_says,--variable=valt_load_address) \
		$(call valgrind_says,--libs) \
		$(wildcard $(call valgrind_says,--variable=libdir)/valgrind/libgcc-sup-amd64-linux.a) -o $@

$(BUILD)/obj/user/regions/programs/engine.o: $(ENGINE)
$(BUILD)/obj/user/regions/programs/engine.o: CPPFLAGS += -Wa,-I$(BUILD)/generated
$(BUILD)/tidy/engine/%.ok: TIDY_FLAGS = $(VALGRIND_CPPFLAGS)
