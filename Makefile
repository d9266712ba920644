# `make` builds build/hwsamp. CONTRIBUTING.md lists the other targets.
VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool)
# As distributions build it, which brings warnings of its own.
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2
# A make inside a parallel one shares its jobs.
JOBS = $(if $(findstring --jobserver,$(MAKEFLAGS)),,-j$(shell nproc))
MAKEFLAGS += --no-print-directory --no-builtin-rules

PACKAGES := glib-2.0 jansson libbpf libdw libelf libseccomp liblzma libzstd ncursesw zlib
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
HS_CPPFLAGS = -std=gnu11 -D_GNU_SOURCE -DHS_VERSION='"$(VERSION)"' -Iuser -Iinclude -I. \
	-isystem $(BUILD)/generated $(PACKAGE_CFLAGS) $(CPPFLAGS)
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
LDLIBS = -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lcsv -lbz2 -lZydis -liberty -lm -pthread
BPF_FLAGS = -target bpf -O2 -g -Wall -Wextra -Werror -Iinclude -D__x86_64__ \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)

CLI_SOURCES := $(wildcard user/cli/*.c)
LIBRARY_SOURCES := $(filter-out $(CLI_SOURCES),$(wildcard user/*/*.c user/*/*/*.c user/*/*/*/*.c tui/*.c))
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/generated/%.skel.h,$(wildcard bpf/*.bpf.c))
GENERATED := $(SKELETONS) $(BUILD)/generated/kernel_types.def
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

.PHONY: all kmod clean packages
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/hwsamp

$(BUILD)/hwsamp: $(call objects,$(CLI_SOURCES)) $(BUILD)/libhwsamp.a
	@echo "  LINK  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/libhwsamp.a: $(call objects,$(LIBRARY_SOURCES))
	@rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/obj/%.o: %.c dkms.conf | $(BUILD)/packages-found $(GENERATED)
	@echo "  CC    $<"
	@mkdir -p $(@D)
	@$(CC) $(HS_CPPFLAGS) $(WARNINGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/generated/%.skel.h: bpf/%.bpf.c $(wildcard bpf/*.h include/*.h) | $(BUILD)/packages-found
	@echo "  BPF   $<"
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_FLAGS) -c -o $(@D)/$*.full.o $<
	@$(BPFTOOL) gen object $(@D)/$*.o $(@D)/$*.full.o
	@$(BPFTOOL) gen skeleton $(@D)/$*.o name $*_bpf >$@

$(BUILD)/generated/kernel_types.def: bpf/kernel.h
	@mkdir -p $(@D)
	@sed -n 's/^struct \([a-z_]*\) {$$/"\1",/p' $< >$@

$(BUILD)/packages-found:
	@pkg-config --exists $(PACKAGES) valgrind && [ -n "$(BPFTOOL)" ] || { \
		echo "Libraries or bpftool are missing. On Debian, 'make packages' installs them."; \
		exit 1; }
	@mkdir -p $(@D) && touch $@

packages:
	@scripts/install-packages build

kmod:
	@scripts/build-module "$(KDIR)" $(BUILD)/kmod . $(KMOD_FLAGS)

clean:
	rm -rf $(BUILD)

include $(wildcard mk/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
