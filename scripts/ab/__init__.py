"""`vtshim ab`: compares a server without and with vtshim. docs/ab.md is its manual.

Each module uses only those above it.

    formatting  formats numbers, tables and untrusted text for a terminal
    errors      the exception that ends a run
    processes   starts commands, and terminates all their descendants
    server      tracks the server's processes, even after it daemonizes
    usage       reads the resource usage of processes from /proc
    parsers     parses the output of load generators
    shim        preloads vtshim, and finds its messages
    trial       measures one server instance under load
    reports     reads vtshim's reports, and checks that the server was virtual
    stats       summarizes rounds, and tests whether two sides differ
    verdict     derives the verdict
    comparison  runs alternating trials
    table       formats a comparison as text
    plot        plots a sweep
    cli         the command line
"""
