# The model checker: the real runtime on a mock kernel. The linker drops what no scenario reaches.
# It is not position-independent, so that addr2line can read its schedules.

MODEL_FLAGS = -include tests/model/seams.h -fno-pic -ffunction-sections -fdata-sections
MODEL_SOURCES := $(wildcard tests/model/*.c tests/model/scenarios/*.c)
MODELLED_SOURCES := runtime/asm/switch.S $(wildcard runtime/base/*.c) \
	$(wildcard runtime/sched/*.c) \
	$(patsubst %,runtime/io/%.c,descriptor fd_lifetime file_ref parking poller progress) \
	$(patsubst %,runtime/io/%.c,file_timer sys_descriptor transfer) small_futex.c

define compile_for_model
@mkdir -p $(@D)
$(CC) $(PRODUCT_FLAGS) -Wno-unused-parameter $(if $(filter %.c,$<),$(MODEL_FLAGS)) -c -o $@ $<
endef

$(BUILD)/model/%.o: %
	$(compile_for_model)

$(BUILD)/model/small_futex.c.o: $(BUILD)/model/small_futex.c
	$(compile_for_model)

# Growth locks every bucket, and thousands of them would be thousands of places to switch.
$(BUILD)/model/small_futex.c: runtime/futex/wait_queue.c
	@mkdir -p $(@D)
	sed -E 's/INITIAL_BUCKET_COUNT = [0-9]+/INITIAL_BUCKET_COUNT = 2/' $< >$@
	grep -q 'INITIAL_BUCKET_COUNT = 2\b' $@

$(BUILD)/model/check: $(call objects_in,model,$(MODEL_SOURCES) $(MODELLED_SOURCES))
	$(CC) -no-pie -o $@ $^ -Wl,--gc-sections,--wrap=lock_wait_until_released,--wrap=spin_once

-include $(wildcard $(BUILD)/model/*.d $(BUILD)/model/*/*/*.d $(BUILD)/model/*/*/*/*.d)
