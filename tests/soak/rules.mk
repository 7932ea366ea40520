# The soak test's server and client. build_c_program is in tests/behaviour/rules.mk.

$(BUILD)/soak/%: tests/soak/%.c tests/soak/protocol.h $(HARNESS_HEADERS)
	$(build_c_program)
