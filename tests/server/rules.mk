# The echo server that the demo and the benchmarks run, and its load client.

SERVER_COMMON := tests/server/common.c tests/server/common.h

all: $(BUILD)/legacy_server $(BUILD)/load_client

$(BUILD)/legacy_server: $(addprefix tests/server/,legacy_server.c pool.c pool.h)
$(BUILD)/load_client: $(addprefix tests/server/,load_client.c histogram.c histogram.h)
$(BUILD)/legacy_server $(BUILD)/load_client: $(SERVER_COMMON)
	@mkdir -p $(@D)
	$(CC) $(C_STANDARD) $(CFLAGS) -pthread $(LDFLAGS) -o $@ $(filter %.c,$^)
