VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g -flto=auto
# Used for the tests and the fuzzers; each gets a build folder of its own.
SANITIZE ?=

# Left out under the sanitizers, whose checks the fortified functions would get past.
HARDENING ?= $(if $(SANITIZE),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong \
	-fstack-clash-protection -fPIE)
LINK_HARDENING := -Wl,-z,relro,-z,now

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX:/=)),,$(PREFIX:/=))/etc

PACKAGES := libpq libmicrohttpd librabbitmq libssl libcrypto libconfig yajl libxml-2.0 libxxhash libpcre2-8 icu-uc icu-i18n libcurl libarchive zlib
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
INCLUDES = -I. -Iinclude -I$(BUILD) -D_GNU_SOURCE -DFEEDD_VERSION='"$(VERSION)"' \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
COMPILE = $(CC) -std=c11 -pthread $(WARNINGS) $(INCLUDES) $(HARDENING) $(CPPFLAGS) $(CFLAGS) $(SANITIZE)
LINK = $(CC) -pthread -pie $(HARDENING) $(CFLAGS) $(SANITIZE) $(LINK_HARDENING) $(LDFLAGS) -Wl,--as-needed
LIBRARIES = $(shell pkg-config --libs $(PACKAGES)) -lcsv -lunistring -lm

objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(shell find $(1) -name '*.c')))
PROGRAMS := $(addprefix $(BUILD)/bin/,feedd-producer feedd-consumer feeddctl)
PLUGINS := $(patsubst plugins/%.c,$(BUILD)/lib/feedd/%.so,$(wildcard plugins/*.c))
PAGE := $(BUILD)/producer/service/page.inc
EMBEDDED := $(patsubst %,$(BUILD)/%.inc,$(shell find common producer -name '*.sql' -o -name '*.json')) $(PAGE)
EMBEDDED += $(BUILD)/config_path.h
COMMON := $(BUILD)/libcommon.a

.PHONY: all clean always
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
	$(filter-out $(SANITIZE),$(COMPILE)) -shared -fPIC $(LINK_HARDENING) $(LDFLAGS) -Wl,--as-needed -o $@ $< -lyajl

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

# Rewritten only when SYSCONFDIR changes, so that its users are rebuilt then and only then.
$(BUILD)/config_path.h: always
	@mkdir -p $(@D)
	line='#define FEEDD_CONFIG_PATH "$(SYSCONFDIR)/feedd/feedd.conf"'; \
		grep -qsxF "$$line" $@ || echo "$$line" > $@

clean:
	rm -rf $(BUILD)

include packaging/install.mk tests/tests.mk
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)

ifndef VERBOSE
.SILENT:
endif
