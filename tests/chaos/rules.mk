# The library with random delays and migrations. LIBRARY=build/libvtshim-chaos.so gives it to a suite.

$(eval $(call define_build_variant,chaos,-DVTSHIM_INTERLEAVE))

$(BUILD)/chaos/tests/chaos.c.o: tests/chaos/chaos.c
	@mkdir -p $(@D)
	$(CC) $(PRODUCT_FLAGS) $(RUNTIME_FLAGS) -c -o $@ $<

$(BUILD)/libvtshim-chaos.so: $(call objects_in,chaos,$(LIBRARY_SOURCES) tests/chaos.c) \
		preload/hidden.map
	$(LINK_LIBRARY) -Wl,--wrap=run_queue_push,--wrap=registry_free
