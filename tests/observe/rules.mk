# The programs that the tests observe. build_c_program is in tests/behaviour/rules.mk.

SCENARIO_HEADERS := $(wildcard tests/observe/programs/*.h)

$(BUILD)/observe/%: tests/observe/programs/%.c $(SCENARIO_HEADERS)
	$(build_c_program)

$(BUILD)/observe/%: tests/observe/programs/%.cpp $(SCENARIO_HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(CXX_STANDARD) $(HARNESS_FLAGS) -o $@ $<

$(BUILD)/observe/lib%.so: tests/observe/programs/%.c
	@mkdir -p $(@D)
	$(CC) $(C_STANDARD) $(HARNESS_FLAGS) -shared -fPIC -o $@ $<
