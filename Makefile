VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g -flto=auto
# Used for the tests and the fuzzers; each gets a build folder of its own.
SANITIZE ?=

PREFIX ?= /usr/local
PLUGINDIR = $(PREFIX)/lib/feedd

PACKAGES := libpq libmicrohttpd librabbitmq libssl libcrypto libconfig yajl libxml-2.0 libxxhash libpcre2-8 icu-i18n libcurl libarchive zlib
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
INCLUDES = -I. -Iinclude -I$(BUILD) -D_GNU_SOURCE -DFEEDD_VERSION='"$(VERSION)"' \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
COMPILE = $(CC) -std=c11 -pthread $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) $(SANITIZE)
LINK = $(CC) -pthread $(CFLAGS) $(SANITIZE) $(LDFLAGS) -Wl,--as-needed
LIBRARIES = $(shell pkg-config --libs $(PACKAGES)) -lcsv -lunistring -lm

objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(shell find $(1) -name '*.c')))
PROGRAMS := $(addprefix $(BUILD)/bin/,feedd-producer feedd-consumer feeddctl)
PLUGINS := $(patsubst plugins/%.c,$(BUILD)/lib/feedd/%.so,$(wildcard plugins/*.c))
PAGE := $(BUILD)/producer/service/page.inc
EMBEDDED := $(patsubst %,$(BUILD)/%.inc,$(shell find common producer -name '*.sql' -o -name '*.json')) $(PAGE)
COMMON := $(BUILD)/libcommon.a

.PHONY: all clean install
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS) $(PLUGINS)

$(BUILD)/bin/feedd-producer: $(call objects,producer) $(COMMON)
$(BUILD)/bin/feedd-consumer: $(call objects,consumer) $(COMMON)
$(BUILD)/bin/feeddctl: $(call objects,ctl) $(COMMON)
$(PROGRAMS):
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/lib/feedd/%.so: plugins/%.c include/feedd/writer.h
	@mkdir -p $(@D)
	$(filter-out $(SANITIZE),$(COMPILE)) -shared -fPIC $(LDFLAGS) -Wl,--as-needed -o $@ $< -lyajl

$(COMMON): $(call objects,common)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c | $(EMBEDDED)
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# A text file as the bytes of a C string, for #include inside an array's braces.
$(BUILD)/%.inc: %
	@mkdir -p $(@D)
	{ od -An -v -tx1 $< | sed "s/ \(..\)/'\\\\x\1',/g"; echo 0; } > $@

# The page's files as the items of an array of names and contents.
$(PAGE): $(patsubst %,$(BUILD)/%.inc,$(wildcard producer/service/page/*))
	for file in $^; do echo "{ \"$$(basename $$file .inc)\", (const char[]){ $$(cat $$file) } },"; done > $@

install: all
	install -D --target-directory=$(DESTDIR)$(PREFIX)/bin $(PROGRAMS)
	install -D --mode=644 --target-directory=$(DESTDIR)$(PLUGINDIR) $(PLUGINS)
	install -D --mode=644 --target-directory=$(DESTDIR)$(PREFIX)/include/feedd include/feedd/writer.h
	sed 's|@INCLUDEDIR@|$(PREFIX)/include|; s|@PLUGINDIR@|$(PLUGINDIR)|; s|@VERSION@|$(VERSION)|' include/feedd.pc.in | \
		install -D --mode=644 /dev/stdin $(DESTDIR)$(PREFIX)/share/pkgconfig/feedd.pc

clean:
	rm -rf $(BUILD)

include tests/tests.mk
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)

ifndef VERBOSE
.SILENT:
endif
