"""`make bench`: vtshim against kernel threads, Go, Loom and an epoll loop, beside its targets.

    c/, go/, java/  the workloads; each prints its metrics as name=value
    toolchains      builds the Go and Java ones, where their compilers exist
    variants        runs one implementation of a benchmark, and collects its metrics
    real_servers    the variants that run Debian's servers, through the script real-servers
    targets         the performance targets
    benchmarks      the table of benchmarks
    results         metrics and verdicts as text, JSON and a plot
    __main__        the command line, and the interleaved rounds

Servers are measured by the package behind `vtshim ab`, in scripts/ab.
"""
