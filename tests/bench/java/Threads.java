import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Runs a workload of ../c/switching.c, rewritten with virtual threads, and prints the nanoseconds
 * of one operation.
 */
public final class Threads {
    private static final int BATCH_SIZE = 1000;
    private static final int RING_SIZE = 1000;
    private static final int QUEUE_THREADS = 200;
    private static final int QUEUE_CAPACITY = 64;
    private static final double RUN_NS = 300e6;
    private static final double WARM_UP_NS = 600e6;

    /** Does about `operations` operations, and returns the nanoseconds that each took. */
    private interface Workload {
        double run(long operations) throws InterruptedException;
    }

    private interface Worker {
        void work(int workerIndex, long share) throws InterruptedException;
    }

    private static final Map<String, Workload> WORKLOADS = Map.of(
            "create-join", operations -> createInBatches(1, operations),
            "create-batch", operations -> createInBatches(BATCH_SIZE, operations),
            "handoff", Threads::timeHandoff,
            "ring", Threads::timeRing,
            "queue", Threads::timeQueue);

    private static double createInBatches(int size, long operations) throws InterruptedException {
        var threads = new Thread[size];
        long done = 0;
        long start = System.nanoTime();
        for (; done < operations; done += size) {
            for (int i = 0; i < size; i++) {
                threads[i] = Thread.startVirtualThread(() -> {});
            }
            for (var thread : threads) {
                thread.join();
            }
        }
        return (double) (System.nanoTime() - start) / done;
    }

    private static double timeHandoff(long operations) throws InterruptedException {
        var lock = new ReentrantLock();
        var changed = lock.newCondition();
        int[] turn = {0};
        return runWorkers(2, operations, (side, turns) -> {
            for (long i = 0; i < turns; i++) {
                lock.lock();
                try {
                    while (turn[0] != side) {
                        changed.await();
                    }
                    turn[0] = 1 - side;
                    changed.signal();
                } finally {
                    lock.unlock();
                }
            }
        });
    }

    private static double timeRing(long operations) throws InterruptedException {
        var tokens = new Semaphore[RING_SIZE];
        for (int i = 0; i < RING_SIZE; i++) {
            tokens[i] = new Semaphore(i == 0 ? 1 : 0);
        }
        return runWorkers(RING_SIZE, operations, (workerIndex, cycleCount) -> {
            for (long i = 0; i < cycleCount; i++) {
                tokens[workerIndex].acquire();
                tokens[(workerIndex + 1) % RING_SIZE].release();
            }
        });
    }

    private static double timeQueue(long operations) throws InterruptedException {
        var bounded = new ArrayBlockingQueue<Long>(QUEUE_CAPACITY);
        var unconsumed = new AtomicLong();
        double nsPerOperation = runWorkers(QUEUE_THREADS, 2 * operations, (workerIndex, items) -> {
            long sum = 0;
            for (long item = 0; item < items; item++) {
                if (workerIndex % 2 == 0) {
                    bounded.put(item);
                    sum += item;
                } else {
                    sum -= bounded.take();
                }
            }
            unconsumed.addAndGet(sum);
        });
        if (unconsumed.get() != 0) {
            throw new IllegalStateException("the queue lost or repeated an item");
        }
        return 2 * nsPerOperation;
    }

    /** Divides `operations` among `size` virtual threads. Their start is not timed. */
    private static double runWorkers(int size, long operations, Worker body)
            throws InterruptedException {
        long share = Math.ceilDiv(operations, size);
        var starting = new CountDownLatch(size);
        var startSignal = new CountDownLatch(1);
        var working = new CountDownLatch(size);
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < size; i++) {
                int workerIndex = i;
                executor.submit(() -> {
                    starting.countDown();
                    startSignal.await();
                    body.work(workerIndex, share);
                    working.countDown();
                    return null;
                });
            }
            starting.await();
            long start = System.nanoTime();
            startSignal.countDown();
            working.await();
            return (double) (System.nanoTime() - start) / (share * size);
        }
    }

    private static double runCalibrated(Workload workload, double targetNs)
            throws InterruptedException {
        double operations = 100;
        while (true) {
            double nsPerOperation = workload.run((long) operations);
            if (nsPerOperation * operations >= 0.7 * targetNs) {
                return nsPerOperation;
            }
            operations = Math.min(targetNs / nsPerOperation, operations * 20);
        }
    }

    public static void main(String[] arguments) throws Exception {
        var workload = arguments.length == 1 ? WORKLOADS.get(arguments[0]) : null;
        if (workload == null) {
            System.err.println("usage: Threads " + String.join("|", WORKLOADS.keySet()));
            System.exit(2);
        }
        // The main thread is a kernel thread, and each join from it would cost a kernel wake-up.
        try (var driver = Executors.newVirtualThreadPerTaskExecutor()) {
            driver.submit(() -> runCalibrated(workload, WARM_UP_NS)).get(); // for the JIT compiler
            double nsPerOperation = driver.submit(() -> runCalibrated(workload, RUN_NS)).get();
            System.out.printf(Locale.ROOT, "ns=%.2f%n", nsPerOperation);
        }
    }
}
