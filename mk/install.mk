# Installing: the program with its manual, and the module's sources for DKMS.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
DKMSDIR ?= /usr/src/hwsamp-$(VERSION)

BASH_COMPLETION := $(DATADIR)/bash-completion/completions/hwsamp
ZSH_COMPLETION ?= $(DATADIR)/zsh/site-functions/_hwsamp
COMMANDS := $(shell sed -n 's/^HS_COMMAND(\(.*\))$$/\1/p' user/cli/commands.def)
MAN_PAGES := hwsamp.1 $(COMMANDS:%=hwsamp-%.1)
MODULE_SOURCES := dkms.conf Kbuild $(wildcard include/*.h kmod/*.[ch])

.PHONY: man install uninstall install-dkms uninstall-dkms deb

man: $(MAN_PAGES:%=$(BUILD)/man/%)

$(BUILD)/man/%.1: $(BUILD)/hwsamp scripts/make-man-page $(wildcard docs/man/*)
	@mkdir -p $(@D)
	@scripts/make-man-page $< $* >$@

install: all man
	install -D $(BUILD)/hwsamp "$(DESTDIR)$(BINDIR)/hwsamp"
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/man/man1" $(MAN_PAGES:%=$(BUILD)/man/%)
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/hwsamp" README.md CHANGELOG.md CONTRIBUTING.md \
		SECURITY.md
	for part in guide reference internals; do \
		install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/hwsamp/docs/$$part" docs/$$part/* || exit 1; \
	done
	install -D -m 644 completions/hwsamp.bash "$(DESTDIR)$(BASH_COMPLETION)"
	install -D -m 644 completions/hwsamp.zsh "$(DESTDIR)$(ZSH_COMPLETION)"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/hwsamp" $(MAN_PAGES:%="$(DESTDIR)$(DATADIR)/man/man1/%")
	rm -f "$(DESTDIR)$(BASH_COMPLETION)" "$(DESTDIR)$(ZSH_COMPLETION)"
	rm -rf "$(DESTDIR)$(DATADIR)/doc/hwsamp"

install-dkms:
	@for file in $(MODULE_SOURCES); do \
		install -D -m 644 $$file "$(DESTDIR)$(DKMSDIR)/$$file" || exit 1; \
	done
	@[ -n "$(DESTDIR)" ] || echo "Next: sudo dkms install hwsamp/$(VERSION) && sudo modprobe hwsamp"

uninstall-dkms:
	rm -rf "$(DESTDIR)$(DKMSDIR)"

# In a copy, because dpkg-buildpackage writes inside and beside its source tree.
deb:
	@scripts/install-packages build deb
	rm -rf $(BUILD)/deb && mkdir -p $(BUILD)/deb/hwsamp
	cp -r $(filter-out build $(BUILD) %.hws %.old,$(wildcard *)) $(BUILD)/deb/hwsamp
	cd $(BUILD)/deb/hwsamp && env -u MAKEFLAGS dpkg-buildpackage --build=binary --no-sign
	@ls $(BUILD)/deb/*.deb
