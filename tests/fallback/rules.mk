# The library with a fallback at a chosen system call. It reuses the product's objects.

$(BUILD)/objects/tests/fallback/trigger.c.o: tests/fallback/trigger.c
	@mkdir -p $(@D)
	$(CC) $(PRODUCT_FLAGS) $(RUNTIME_FLAGS) -c -o $@ $<

$(BUILD)/libvtshim-fallback.so: \
		$(call objects_in,objects,$(LIBRARY_SOURCES) tests/fallback/trigger.c) preload/hidden.map
	$(LINK_LIBRARY) -fno-lto -Wl,--wrap=syscall_dispatch

-include $(wildcard $(BUILD)/objects/tests/fallback/*.d)
