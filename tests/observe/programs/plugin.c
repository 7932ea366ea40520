// A library for dlopen, whose thread-local storage is allocated dynamically.
thread_local int plugin_counter;
