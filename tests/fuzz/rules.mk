# The fuzz targets: tests/fuzz/NAME.c becomes $(BUILD)/fuzz/NAME. Only clang has libFuzzer.

FUZZ_FLAGS = $(C_STANDARD) -D_GNU_SOURCE -I. -O1 -g $(SANITIZERS)
FUZZED := runtime/asm/raw_calls.S runtime/process/proc_path.c \
	$(patsubst %,runtime/base/%.c,cpu_quota log platform settings text) \
	$(patsubst %,preload/%.c,cgroup patch/decoder patch/sites seccomp_filter text_file) tests/unit/support.c

# With a section for each function, the linker drops what would need the rest of the runtime.
$(BUILD)/fuzzed/%.o: %
	@mkdir -p $(@D)
	clang-22 $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -ffunction-sections -MMD -MP -c -o $@ $<

$(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c)): $(BUILD)/fuzz/%: \
		$(call objects_in,fuzzed,tests/fuzz/%.c $(FUZZED))
	@mkdir -p $(@D)
	clang-22 $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ -Wl,--gc-sections,-z,start-stop-gc

-include $(wildcard $(BUILD)/fuzzed/*/*.d $(BUILD)/fuzzed/*/*/*.d)
