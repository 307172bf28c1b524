# Installing, uninstalling and the Debian package.
UNITDIR ?= $(PREFIX)/lib/systemd/system
PLUGINDIR = $(PREFIX)/lib/feedd

TO = $(DESTDIR)$(PREFIX)
TO_CONFIG = $(DESTDIR)$(SYSCONFDIR)/feedd
TO_DOCS = $(TO)/share/doc/feedd
TO_COMPLETIONS = $(TO)/share/bash-completion/completions
NAMES := $(notdir $(PROGRAMS))
MANUALS := $(NAMES:%=man1/%.1) man5/feedd.conf.5
UNITS := $(patsubst systemd/%,%,$(wildcard systemd/*.service systemd/*.t* systemd/*.d/*.conf))
DOCUMENTS := README.md CHANGELOG.md $(wildcard docs/*.md) conf/feedd.conf conf/feedd.cron

# The sources name the Debian package's paths.
RELOCATE = sed 's|/usr/bin/feedd|$(PREFIX)/bin/feedd|g; s|/usr/share/doc/|$(PREFIX)/share/doc/|g; \
	s|/etc/feedd|$(SYSCONFDIR)/feedd|g'
WRITE := install -D --mode=644 /dev/stdin

.PHONY: install uninstall deb

install: all
	install -D --target-directory="$(TO)/bin" $(PROGRAMS)
	install -D --mode=644 --target-directory="$(DESTDIR)$(PLUGINDIR)" $(PLUGINS)
	install -D --mode=644 --target-directory="$(TO)/include/feedd" include/feedd/writer.h
	sed 's|@INCLUDEDIR@|$(PREFIX)/include|; s|@PLUGINDIR@|$(PLUGINDIR)|; s|@VERSION@|$(VERSION)|' include/feedd.pc.in | \
		$(WRITE) "$(TO)/share/pkgconfig/feedd.pc"
	for page in $(MANUALS); do \
		text=$$(scripts/manual $${page#*/} $(VERSION)) && \
		printf '%s\n' "$$text" | $(RELOCATE) | $(WRITE) "$(TO)/share/man/$$page" || exit; \
	done
	for name in $(NAMES); do $(WRITE) "$(TO_COMPLETIONS)/$$name" < packaging/completion.bash || exit; done
	for file in $(DOCUMENTS); do $(WRITE) "$(TO_DOCS)/$$file" < $$file || exit; done
	$(RELOCATE) conf/feedd.cron | $(WRITE) "$(TO_DOCS)/conf/feedd.cron"
	for unit in $(UNITS); do $(RELOCATE) systemd/$$unit | $(WRITE) "$(DESTDIR)$(UNITDIR)/$$unit" || exit; done
	$(WRITE) "$(TO)/lib/sysusers.d/feedd.conf" < systemd/feedd.sysusers
	test -d "$(TO_CONFIG)/conf.d" || install --directory "$(TO_CONFIG)/conf.d"
	# The sample goes in as comments, so that nobody gets its database and resources unasked.
	test -e "$(TO_CONFIG)/feedd.conf" || test -L "$(TO_CONFIG)/feedd.conf" || \
		sed 's/^[^#]/# &/' conf/feedd.conf | $(RELOCATE) | $(WRITE) "$(TO_CONFIG)/feedd.conf"

# The configuration stays, and so do other people's plugins and drop-ins.
uninstall:
	rm -f $(NAMES:%="$(TO)/bin/%") $(NAMES:%="$(TO_COMPLETIONS)/%") $(MANUALS:%="$(TO)/share/man/%") \
		$(PLUGINS:$(BUILD)/%="$(TO)/%") $(UNITS:%="$(DESTDIR)$(UNITDIR)/%") $(DOCUMENTS:%="$(TO_DOCS)/%") \
		"$(TO)/include/feedd/writer.h" "$(TO)/share/pkgconfig/feedd.pc" "$(TO)/lib/sysusers.d/feedd.conf"
	for folder in "$(DESTDIR)$(PLUGINDIR)" "$(TO)/include/feedd" "$(TO_DOCS)" "$(DESTDIR)$(UNITDIR)/feedd-.service.d"; do \
		test ! -d "$$folder" || find "$$folder" -type d -empty -delete || exit; \
	done

# From a copy, since dpkg-buildpackage writes into the source folder and its parent.
deb:
	scripts/packages build deb
	rm -rf $(BUILD)/deb
	mkdir -p $(BUILD)/deb/feedd
	cp -R $(filter-out build $(BUILD),$(wildcard *)) $(BUILD)/deb/feedd
	cd $(BUILD)/deb/feedd && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign
	rm -rf $(BUILD)/deb/feedd
	ls $(BUILD)/deb/feedd_*.deb
