# The library whose own calls can be made to fail, and the programs that run on it.

# A call is identified by its return address, so none may become a tail call.
$(eval $(call define_build_variant,faulty,-include tests/faults/redirect_calls.h -fno-optimize-sibling-calls))

$(BUILD)/faulty/tests/injector.c.o: tests/faults/injector.c
	@mkdir -p $(@D)
	$(CC) $(PRODUCT_FLAGS) $(RUNTIME_FLAGS) -c -o $@ $<

$(BUILD)/libvtshim-faulty.so: $(call objects_in,faulty,$(LIBRARY_SOURCES) tests/injector.c) \
		preload/hidden.map
	$(LINK_LIBRARY) -Wl,--wrap=machine_clone,--wrap=memory_alloc_permanent,--wrap=memory_alloc \
		-Wl,--wrap=sparse_grow

$(BUILD)/faults/%: tests/faults/programs/%.c $(wildcard tests/faults/programs/*.h) \
		$(HARNESS_HEADERS)
	$(build_c_program)
