# make bench [ROWS='pathologies ring'] [ROUNDS=3] [BENCH_LIBRARY=PATH]
# ROWS=--list shows the rows and their groups.

BENCH_WORKLOADS := $(addprefix $(BUILD)/bench/,threads idioms pathologies scale startup cores)
BENCH_PROGRAMS := $(BENCH_WORKLOADS) $(BUILD)/bench/epoll_server
BENCH_LIBRARY ?= $(BUILD)/libvtshim.so

.PHONY: bench bench-programs bench-transfers
bench: bench-programs $(BENCH_LIBRARY)
	@PYTHONPATH=scripts:tests python3 -B -m bench --build $(BUILD) --library $(BENCH_LIBRARY) \
		$(if $(ROUNDS),--rounds $(ROUNDS)) $(ROWS)

bench-programs: $(BENCH_PROGRAMS) $(BUILD)/legacy_server $(BUILD)/load_client

$(BUILD)/bench/threads: $(addprefix tests/bench/c/,switching.c busy.c workloads.h)
$(BUILD)/bench/idioms: $(wildcard tests/bench/c/idioms/*)
$(BENCH_WORKLOADS): $(addprefix tests/bench/c/,harness.c system.c harness.h)
$(BUILD)/bench/cores: tests/bench/transfers/counts.h
$(BENCH_PROGRAMS): $(BUILD)/bench/%: tests/bench/c/%.c tests/server/common.c tests/server/common.h
	@mkdir -p $(@D)
	$(CC) $(C_STANDARD) $(CFLAGS) -D_GNU_SOURCE -pthread $(LDFLAGS) -o $@ $(filter %.c,$^) -lm

# make bench-transfers [WORKLOADS='echo pool']: cache line transfers with up to 256 carriers.
bench-transfers: $(BUILD)/bench/cores $(BUILD)/libvtshim.so $(BUILD)/libvtshim-transfers.so
	@PYTHONPATH=scripts:tests python3 -B -m bench.projection $(BUILD) $(WORKLOADS)

# The sanitizer is only a way to get a call at each memory access. Its library is not linked.
ACCESS_HOOKS = -fsanitize=kernel-address --param=asan-instrumentation-with-call-threshold=0 \
	--param=asan-stack=0 --param=asan-globals=0 -Wno-stringop-overread
$(eval $(call define_build_variant,transfers,$(ACCESS_HOOKS)))

$(BUILD)/transfers/tests/recorder.c.o: tests/bench/transfers/recorder.c
	@mkdir -p $(@D)
	$(CC) $(PRODUCT_FLAGS) $(RUNTIME_FLAGS) -c -o $@ $<

$(BUILD)/libvtshim-transfers.so: $(call objects_in,transfers,$(RUNTIME_SOURCES) tests/recorder.c) \
		$(call objects_in,objects,$(filter preload/%,$(LIBRARY_SOURCES))) preload/hidden.map
	$(LINK_LIBRARY) -Wl,--wrap=pool_release_slot,--wrap=surge_begin,--wrap=poller_poll
