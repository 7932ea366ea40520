# make install and make uninstall, with PREFIX and DESTDIR; make deb.
# The command finds the other files from its own path, and the library finds the inspector likewise.

PREFIX ?= /usr/local
# Quoted for the shell, whatever the path holds.
INSTALL_ROOT = '$(subst ','\'',$(DESTDIR)$(PREFIX))'

# Either mistake would silently put the files in the wrong directory.
ifneq ($(filter install uninstall,$(MAKECMDGOALS)),)
    ifneq ($(filter ~%,$(firstword $(DESTDIR)) $(firstword $(PREFIX))),)
        $(error your shell did not expand the ~ in PREFIX or DESTDIR; write $$HOME)
    endif
    ifneq ($(findstring command line,$(origin prefix) $(origin destdir)),)
        $(error write PREFIX and DESTDIR in upper case)
    endif
endif

# LD_PRELOAD=libvtshim.so finds /usr/local/lib only through the loader's cache.
RUN_LDCONFIG = $(if $(DESTDIR),,if [ "$$(id -u)" = 0 ]; then /sbin/ldconfig; fi)

.PHONY: install uninstall deb

# install(1) replaces a file instead of writing into it, so running programs keep their library.
install: $(BUILD)/libvtshim.so $(BUILD)/vtshim-inspector $(BUILD)/vtshim.7
	install -D -m 755 -t $(INSTALL_ROOT)/bin scripts/vtshim
	install -D -m 644 -t $(INSTALL_ROOT)/lib $(BUILD)/libvtshim.so
	install -D -m 755 -t $(INSTALL_ROOT)/lib/vtshim $(BUILD)/vtshim-inspector
	install -D -m 644 -t $(INSTALL_ROOT)/share/vtshim/ab scripts/ab/*.py
	install -D -m 644 -t $(INSTALL_ROOT)/share/vtshim/gdb scripts/gdb/*.py
	install -D -m 755 -t $(INSTALL_ROOT)/share/vtshim/bpftrace scripts/bpftrace/*.bt
	install -D -m 644 -t $(INSTALL_ROOT)/share/vtshim/prometheus scripts/prometheus/*.yml
	install -D -m 644 -t $(INSTALL_ROOT)/share/bash-completion/completions scripts/completion/vtshim
	install -D -m 644 -t $(INSTALL_ROOT)/share/man/man1 docs/man/vtshim.1
	install -D -m 644 -t $(INSTALL_ROOT)/share/man/man7 $(BUILD)/vtshim.7
	$(RUN_LDCONFIG)

uninstall:
	rm -f $(INSTALL_ROOT)/bin/vtshim $(INSTALL_ROOT)/lib/libvtshim.so \
		$(INSTALL_ROOT)/share/bash-completion/completions/vtshim \
		$(INSTALL_ROOT)/share/man/man1/vtshim.1 $(INSTALL_ROOT)/share/man/man7/vtshim.7
	rm -rf $(INSTALL_ROOT)/lib/vtshim $(INSTALL_ROOT)/share/vtshim
	$(RUN_LDCONFIG)

$(BUILD)/vtshim.7: docs/man/from-markdown.awk docs/settings.md
	@mkdir -p $(@D)
	awk -f $^ >$@

deb:
	scripts/package/build-deb $(BUILD)
