"""The table of benchmarks: the variants and the performance targets of each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from . import toolchains
from .real_servers import make_mariadb_variant, make_web_server_variant
from .targets import LimitTarget, RatioTarget
from .variants import ALL_CPUS, ECHO_LOAD, ServerVariant, Variant, require_free_memory

LEGACY_SERVER = "{build}/legacy_server --port {port}"
GO_THREADS = "{build}/bench/go/threads"
JAVA = "java -cp {build}/bench/java"
TEN_THOUSAND_THREADS = Variant("{build}/bench/scale 10000")
NATIVE = ("native",)
CPU = "cpu_us_per_request"
# From 10,000 threads to a million, cache and TLB misses may double a cost that is otherwise flat.
MIN_SCALING_RATIO = 0.5
TRAP_COST_NS = 60  # what the armed trap adds to a system call
CURVE_WORKLOADS = ("echo", "pairs", "pool", "churn", "pinned", "timers")


@dataclass(frozen=True)
class Benchmark:
    name: str
    title: str
    variants: dict[str, Variant]
    targets: list[RatioTarget | LimitTarget]
    # One of many that have a single target: it gets one line of text, and no bar of its own.
    is_summarized: bool = False


def pair_variants(native: Variant) -> dict[str, Variant]:
    return {"native": native, "vtshim": replace(native, preloaded=True)}


def make_workload_variant(name: str, program: str = "threads") -> Variant:
    return Variant(f"{{build}}/bench/{program} {name}")


def list_cases(build: Path, program: str) -> dict[str, str]:
    """Returns the description of each case in the table of `program`, by name."""
    lines = toolchains.run_tool(build / "bench" / program).splitlines()
    return dict(line.split(maxsplit=1) for line in lines)


def define_thread_benchmark(
    name: str, title: str, native: float, go: float = 0, loom: float = 0, program: str = "threads"
) -> Benchmark:
    """Each baseline counts with its better result on 1 and 2 CPUs. vtshim always runs on 2."""
    workload = make_workload_variant(name, program)
    benchmark = Benchmark(name, title, {"vtshim": replace(workload, preloaded=True)}, [])
    rewrite = name.removesuffix("-locked")  # their libraries' queues do the signalling
    for baseline, bound, variant in (
        ("native", native, workload),
        ("Go", go, Variant(f"{GO_THREADS} {rewrite}", requirement=toolchains.build_go)),
        ("Loom", loom, Variant(f"{JAVA} Threads {rewrite}", requirement=toolchains.build_java)),
    ):
        if bound:
            baselines = {baseline: variant, f"{baseline}, 1 CPU": replace(variant, cpus=1)}
            benchmark.variants.update(baselines)
            benchmark.targets.append(
                RatioTarget(f"speed against {baseline}", "ns", tuple(baselines), bound)
            )
    return benchmark


def define_server_benchmark(
    name: str, title: str, bound: float, native: ServerVariant
) -> Benchmark:
    return Benchmark(
        name,
        title,
        pair_variants(native),
        [
            RatioTarget("requests per CPU second against native", CPU, NATIVE, bound),
            RatioTarget("native's p99 over vtshim's", "p99_ms", NATIVE, 1),
        ],
    )


def define_real_server_benchmarks(
    name: str,
    title: str,
    bound: float,
    server: ServerVariant,
    thread_pool: ServerVariant | None = None,
    shared_load: ServerVariant | None = None,
) -> list[Benchmark]:
    """Returns rows for 2,000 connections, for 16, and for 2,000 on the same CPUs as the load."""
    many, few = replace(server, connections=2000), replace(server, connections=16)
    shared = replace(shared_load or server, connections=2000, cpus=2)
    rows = [
        define_server_benchmark(name, f"{title}, 2,000 connections", bound, many),
        define_server_benchmark(f"{name}-16", f"{title}, 16 connections", 0.97, few),
        define_server_benchmark(f"{name}-shared", f"{title}, on its load's CPUs", 0.97, shared),
    ]
    add_cpu_baseline(rows[0], "native at 16", few, 1)
    if thread_pool:
        add_cpu_baseline(rows[0], "its thread pool", replace(thread_pool, connections=2000), 1.3)
    rows[2].targets.append(RatioTarget("speed against native", "us_per_request", NATIVE, 0.97))
    for row in rows:
        row.targets.append(RatioTarget("native's memory over vtshim's", "memory_mib", NATIVE, 1))
        row.targets.append(LimitTarget("percent of errors added", "error_percent", 0, "native"))
    return rows


def add_cpu_baseline(benchmark: Benchmark, name: str, variant: Variant, bound: float) -> None:
    benchmark.variants[name] = variant
    claim = f"requests per CPU second against {name}"
    benchmark.targets.append(RatioTarget(claim, CPU, (name,), bound))


def define_echo_benchmark() -> Benchmark:
    native = ServerVariant(LEGACY_SERVER, connections=10_000)
    benchmark = define_server_benchmark("echo", "echo, 10,000 connections", 2.5, native)
    for baseline, command, toolchain, warm_up, bound in (
        ("epoll loop", "{build}/bench/epoll_server {port}", None, 0, 1.05),
        ("Go", "{build}/bench/go/echo {port}", toolchains.build_go, 0, 1.2),
        ("Loom", f"{JAVA} Echo {{port}}", toolchains.build_java, 2, 1.3),  # for the JIT compiler
    ):
        variant = replace(native, command=command, requirement=toolchain, warm_up=warm_up)
        add_cpu_baseline(benchmark, baseline, variant, bound)
    return benchmark


def define_parity_benchmark(
    name: str, title: str, bound: float = 0.95, program: str = "threads"
) -> Benchmark:
    target = RatioTarget("speed against native", "ns", NATIVE, bound)
    return Benchmark(name, title, pair_variants(make_workload_variant(name, program)), [target])


def define_idiom_benchmark(name: str, title: str) -> Benchmark:
    target = RatioTarget("speed against native", "ns", NATIVE, 0.9, allowance=TRAP_COST_NS)
    variants = pair_variants(make_workload_variant(name, "idioms"))
    return Benchmark(name, title, variants, [target], is_summarized=True)


def define_light_echo_benchmark(connections: int, title: str) -> Benchmark:
    native = ServerVariant(LEGACY_SERVER, cpus=2, connections=connections, seconds=1)
    target = RatioTarget("speed against native", "us_per_request", NATIVE, 0.95)
    return Benchmark(f"echo-{connections}", title, pair_variants(native), [target])


def define_idle_benchmark() -> Benchmark:
    variants = {"vtshim": replace(TEN_THOUSAND_THREADS, preloaded=True)}
    target = LimitTarget("percent of a CPU used", "idle_cpu_percent", 0.1)
    return Benchmark("idle", "10,000 parked threads, doing nothing", variants, [target])


def define_million_benchmark() -> Benchmark:
    subject = "vtshim, a million"
    variants = pair_variants(TEN_THOUSAND_THREADS)
    variants[subject] = Variant(
        "{build}/bench/scale 1000000", preloaded=True, requirement=require_free_memory(16)
    )
    return Benchmark(
        "million",
        "a million parked threads, against 10,000",
        variants,
        [
            RatioTarget("threads per GiB against native", "thread_kib", NATIVE, 2.5, subject),
            *(
                RatioTarget(
                    f"{action} speed against 10,000",
                    f"{action}_ns",
                    ("vtshim",),
                    MIN_SCALING_RATIO,
                    subject,
                )
                for action in ("create", "wake", "timer", "broadcast")
            ),
        ],
    )


def define_startup_benchmark() -> Benchmark:
    variants = pair_variants(Variant("{build}/bench/startup"))
    return Benchmark(
        "startup",
        "a process, from spawn to exit",
        variants,
        [
            LimitTarget("ms added without a thread", "no_thread_ms", 0.5, baseline="native"),
            LimitTarget("ms added with a thread", "one_thread_ms", 5, baseline="native"),
        ],
    )


def define_scaling_benchmark(name: str, title: str, workload_name: str) -> Benchmark:
    preloaded = replace(make_workload_variant(workload_name), preloaded=True)
    variants = {"vtshim, 1 CPU": replace(preloaded, cpus=1), "vtshim": preloaded}
    target = RatioTarget("speed against 1 CPU", "ns", ("vtshim, 1 CPU",), 1.8)
    return Benchmark(name, title, variants, [target])


def define_curve_benchmark(workload_name: str) -> Benchmark:
    """The only kind that uses more than two CPUs: 1, 4, 16 and so on, and all of them."""
    title = f"independent copies of {workload_name}, on 1 to {len(ALL_CPUS)} CPUs"
    benchmark = Benchmark(f"curve-{workload_name}", title, {}, [])
    for count in sorted({min(4**power, len(ALL_CPUS)) for power in range(6)}):
        native = Variant(f"{{build}}/bench/cores {workload_name}", cpus=count)
        baseline, subject = f"native on {count}", f"vtshim on {count}"
        benchmark.variants.update({baseline: native, subject: replace(native, preloaded=True)})
        benchmark.targets.append(
            RatioTarget(f"speed against {baseline}", "ns", (baseline,), 0.95, subject)
        )
    return benchmark


GROUPS = {
    "real-servers": [
        *define_real_server_benchmarks(
            "mariadb",
            "MariaDB",
            2,
            make_mariadb_variant("oltp_point_select"),
            make_mariadb_variant("oltp_point_select", "--thread-handling=pool-of-threads"),
            make_mariadb_variant("oltp_read_only"),
        ),
        *define_real_server_benchmarks("apache", "Apache", 1.5, make_web_server_variant("apache")),
        *define_real_server_benchmarks(
            "civetweb", "CivetWeb", 1.3, make_web_server_variant("civetweb")
        ),
    ],
    "threads": [
        define_thread_benchmark("create-join", "create and join one thread", 50, go=1, loom=2),
        define_thread_benchmark("create-batch", "create 1,000, then join them", 50, go=1, loom=1),
        define_thread_benchmark("handoff", "condition-variable hand-off", 30, go=1.5, loom=2),
        define_thread_benchmark("ring", "ring of 1,000 semaphores", 30, go=1, loom=2),
        define_thread_benchmark("queue", "bounded queue, 200 threads", 10, go=1, loom=2),
        define_thread_benchmark(
            "queue-locked", "bounded queue, signalling with the mutex held", 10, go=1, loom=2
        ),
        define_thread_benchmark("pipe", "pipe ping-pong", 2, program="idioms"),
        define_thread_benchmark(
            "pipe-early", "pipe, opened before the first thread", 2, program="idioms"
        ),
    ],
    "servers": [
        define_echo_benchmark(),
        define_server_benchmark(
            "echo-poll",
            "echo with poll before each read, 10,000 connections",
            2,
            ServerVariant(f"{LEGACY_SERVER} --poll", connections=10_000),
        ),
        define_server_benchmark(
            "echo-pool",
            "echo through a worker pool, 1,000 connections",
            4,
            ServerVariant(f"{LEGACY_SERVER} --pool 8", connections=1000),
        ),
        define_server_benchmark(
            "echo-reconnect",
            "a new connection and thread for each request",
            3,
            ServerVariant(LEGACY_SERVER, connections=100, load=f"{ECHO_LOAD} --reconnect"),
        ),
    ],
    "never-slower": [
        define_parity_benchmark("compute", "pure computation, 16 threads"),
        define_parity_benchmark("mutex", "a contended mutex, 16 threads"),
        define_parity_benchmark("files", "open, cached read and close, 16 threads", 0.9),
        define_parity_benchmark("fdatasync", "fdatasync, 16 threads"),
        define_parity_benchmark("malloc", "malloc and free, 16 threads"),
        define_light_echo_benchmark(1, "echo, 1 connection"),
        define_light_echo_benchmark(16, "echo, 16 connections"),
        define_idle_benchmark(),
    ],
    "scale": [define_million_benchmark(), define_startup_benchmark()],
    "cores": [
        define_scaling_benchmark("cores-compute", "pure computation, on 2 CPUs", "compute"),
        define_scaling_benchmark(
            "cores-create", "independent create and join, on 2 CPUs", "parallel-create"
        ),
        define_scaling_benchmark(
            "cores-handoff", "independent hand-offs, on 2 CPUs", "parallel-handoff"
        ),
    ],
    "curve": [define_curve_benchmark(name) for name in CURVE_WORKLOADS],
}


def define_groups(build: Path) -> dict[str, list[Benchmark]]:
    """Returns GROUPS, and the groups whose tables are in the C programs."""
    names = {benchmark.name for members in GROUPS.values() for benchmark in members}
    return {
        **GROUPS,
        "pathologies": [
            define_parity_benchmark(name, title, 0.5, "pathologies")
            for name, title in list_cases(build, "pathologies").items()
        ],
        "idioms": [
            define_idiom_benchmark(name, title)
            for name, title in list_cases(build, "idioms").items()
            if name not in names
        ],
    }
