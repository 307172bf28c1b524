# Everything that runs the programs: demo, tests, fuzzers, benchmark and linters.
# Each goal installs packages first and then builds in a second make, which finds them there.

# Options for pytest, e.g. TESTS='-k rejects'. With any, the unit tests are left out.
TESTS ?=
# Options for tests/bench/bench.py, e.g. BENCH='--rows=100000 --repeats=3'.
BENCH ?=
FUZZ_SECONDS ?= 30
# For chaos. Without a seed it draws one.
SEED ?=
FAULTS ?= 200
NODES ?= 3
# Where test-newest installs conda-forge's servers. Under root they run as nobody, who must reach it.
NEWEST_PREFIX ?= /var/tmp/feedd-conda-forge-$(shell id -u)

JOBS := $(shell nproc)
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
WITH_PROGRAMS = PATH="$(abspath $(BUILD))/bin:$$PATH"
SERVERS = scripts/servers --state=$(BUILD)/servers
RUN_TESTS = scripts/servers --postgres='fsync = off' --postgres='max_connections = 200' run scripts/run-tests

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# clang 14 calls a variable unused when only its cleanup attribute uses it. gcc still finds the real ones.
CLANG_FLAGS := -Wno-unused-variable
TEST_BUILD = $(BUILD)/sanitized
THREADS_BUILD = $(BUILD)/threads
FUZZ_BUILD = $(BUILD)/fuzz

# The tests in which threads matter: the service, plugins, the notifier, --parallel, the plan with its scan,
# --direct and the lease.
THREAD_TESTS := $(addprefix tests/e2e/,test_service.py test_plugins.py test_notifications.py \
	test_shared_sources.py test_instances_apart.py test_writing.py \
	test_producer.py::test_direct_needs_no_broker \
	test_overlap.py::test_cancel_stops_a_publishing_producer \
	test_overlap.py::test_lease_is_kept_through_a_slow_source_and_a_cut_connection)

UNIT_TESTS := $(basename $(wildcard tests/unit/test_*.c))
CHOSEN_UNITS := $(if $(TESTS),,$(UNIT_TESTS))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
PRODUCER_LIBRARY := $(BUILD)/libproducer.a
FUZZERS := $(basename $(wildcard tests/fuzz/*.c))
BENCH_TOOLS = $(patsubst tests/bench/%.c,$(BUILD)/bin/bench-%,$(wildcard tests/bench/*.c))
C_FILES := $(sort $(shell find common producer consumer ctl include plugins tests -name '*.[ch]'))
PYTHON_SCRIPTS := scripts/run-tests scripts/check-layers
TIDY_GOALS := $(addprefix tidy/,$(filter %.c,$(C_FILES)))

.PHONY: demo up down test test-threads test-newest chaos fuzz bench format
.PHONY: lint lint-all lint-format lint-layers lint-page lint-python lint-shell $(TIDY_GOALS)

demo:
	scripts/packages build servers
	$(MAKE) $(SUBMAKE_FLAGS) all
	echo "Starting a private PostgreSQL and RabbitMQ on loopback..."
	$(WITH_PROGRAMS) scripts/servers run scripts/demo

up:
	scripts/packages build servers
	$(MAKE) $(SUBMAKE_FLAGS) all
	$(SERVERS) up >/dev/null
	scripts/playground $(BUILD)

down:
	scripts/playground $(BUILD) down
	$(SERVERS) down

# The build folder holds the only record of the servers that `up` started.
clean: down

# gcc's shared UBSan runtime ignores log_path when ASan's is loaded too; the static ones obey it.
test:
	scripts/packages build servers test
	$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(TEST_BUILD) CFLAGS='-O1 -g' \
		SANITIZE='$(SANITIZERS) -static-libasan -static-libubsan' all $(CHOSEN_UNITS:%=$(TEST_BUILD)/%)
	$(RUN_TESTS) $(TEST_BUILD) $(CHOSEN_UNITS:%=--unit=%) $(TESTS)

test-threads:
	scripts/packages build servers test
	$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(THREADS_BUILD) CFLAGS='-O0 -g' SANITIZE=-fsanitize=thread all
	$(RUN_TESTS) $(THREADS_BUILD) $(THREAD_TESTS) $(TESTS)

test-newest:
	test -e $(NEWEST_PREFIX) || micromamba create --yes --prefix $(NEWEST_PREFIX) \
		--override-channels --channel conda-forge rabbitmq-server postgresql
	test -O $(NEWEST_PREFIX) || { echo "$(NEWEST_PREFIX) is not yours; set NEWEST_PREFIX" >&2; exit 1; }
	FEEDD_SERVERS_PREFIX=$(NEWEST_PREFIX) $(MAKE) --no-print-directory test

chaos:
	FEEDD_CHAOS_SEED=$(SEED) FEEDD_CHAOS_FAULTS=$(FAULTS) FEEDD_CHAOS_NODES=$(NODES) \
		$(MAKE) --no-print-directory test TESTS='-k test_chaos --numprocesses=0 --capture=no'

fuzz:
	scripts/packages build fuzz
	$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g $(CLANG_FLAGS)' \
		SANITIZE='$(SANITIZERS) -fsanitize=fuzzer-no-link' $(FUZZERS:%=$(FUZZ_BUILD)/%)
	for fuzzer in $(FUZZERS:%=$(FUZZ_BUILD)/%); do \
		mkdir -p $$fuzzer.corpus && \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$$fuzzer. $$fuzzer.corpus || exit; \
	done

bench:
	scripts/packages build servers test bench
	$(MAKE) $(SUBMAKE_FLAGS) all $(BENCH_TOOLS)
	$(WITH_PROGRAMS) FEEDD_TEST_PROGRAMS=$(abspath $(BUILD))/bin PYTHONPATH=tests \
		scripts/servers --postgres='shared_buffers = 2GB' --postgres='max_wal_size = 16GB' \
		run /usr/bin/python3 tests/bench/bench.py --feeds=$(BUILD)/feeds $(BENCH)

lint:
	scripts/packages build lint
	$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync lint-all

lint-all: lint-format lint-layers lint-page lint-python lint-shell $(TIDY_GOALS)

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

lint-layers:
	scripts/check-layers

lint-page:
	tsc --noEmit --allowJs --checkJs --strict --noUnusedLocals --target es2022 --lib es2022,dom,dom.iterable \
		producer/service/page/*.js

lint-python:
	/usr/bin/python3 -m flake8 tests $(PYTHON_SCRIPTS)
	MYPYPATH=tests /usr/bin/python3 -m mypy --strict --scripts-are-modules --ignore-missing-imports \
		--cache-dir=$(BUILD)/mypy --no-error-summary tests/bench $(PYTHON_SCRIPTS)

lint-shell:
	shellcheck $$(grep -l '^#!/bin/bash' scripts/* .ci/run) packaging/completion.bash

# Without carets, clang does not count aloud the warnings it hid in system headers.
$(TIDY_GOALS): tidy/%: % | $(EMBEDDED)
	clang-tidy --quiet $< -- -std=c11 -fno-caret-diagnostics $(WARNINGS) $(CLANG_FLAGS) $(INCLUDES)

format:
	clang-format -i $(C_FILES)

# The producer without its main(), so that unit tests can call its modules.
$(PRODUCER_LIBRARY): $(filter-out $(BUILD)/producer/main.o,$(call objects,producer))
	@rm -f $@
	$(AR) rcs $@ $^

$(UNIT_TESTS:%=$(BUILD)/%): %: %.o $(UNIT_SUPPORT) $(PRODUCER_LIBRARY) $(COMMON)
	$(LINK) -o $@ $^ $(LIBRARIES) -lcmocka

$(FUZZERS:%=$(BUILD)/%): %: %.o $(COMMON)
	$(LINK) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(COMMON) $(LIBRARIES)
$(BUILD)/bin/bench-%: $(BUILD)/tests/bench/%.o $(COMMON)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBRARIES)
